/* Output: its mapping, the cursor's column, flow control, and the reports of packet mode. */
#include "fs/terminal/state.h"

void output_put_raw(struct terminal *terminal, uint8_t byte)
{
    if (terminal->output.count == QUEUE_SIZE)
        return;
    terminal->output.bytes[(terminal->output.start + terminal->output.count++) % QUEUE_SIZE] = byte;
    terminal->output.held += terminal->stopped;
}

static void put_newline(struct terminal *terminal)
{
    if (terminal->modes.output & (ONLRET | ONLCR))
        terminal->column = 0;
    terminal->line_column = terminal->column;
    if (terminal->modes.output & ONLCR)
        output_put_raw(terminal, '\r');
    output_put_raw(terminal, '\n');
}

static void put_return(struct terminal *terminal)
{
    uint32_t flags = terminal->modes.output;
    if (flags & ONOCR && !terminal->column)
        return;
    if (!(flags & OCRNL) || flags & ONLRET)
        terminal->column = terminal->line_column = 0;
    output_put_raw(terminal, flags & OCRNL ? '\n' : '\r');
}

static void put_tab(struct terminal *terminal)
{
    unsigned spaces = TAB_WIDTH - terminal->column % TAB_WIDTH;
    terminal->column += spaces;
    if ((terminal->modes.output & TABDLY) != XTABS)
        output_put_raw(terminal, '\t');
    else
        while (spaces--)
            output_put_raw(terminal, ' ');
}

static void put_plain(struct terminal *terminal, uint8_t byte)
{
    if (terminal->modes.output & OLCUC && is_lower(byte))
        byte -= 'a' - 'A';
    if (byte == '\b' && terminal->column)
        terminal->column--;
    terminal->column += !is_control(byte) && !is_continuation(terminal, byte);
    output_put_raw(terminal, byte);
}

void output_put(struct terminal *terminal, uint8_t byte)
{
    if (!(terminal->modes.output & OPOST))
        output_put_raw(terminal, byte);
    else if (byte == '\n')
        put_newline(terminal);
    else if (byte == '\r')
        put_return(terminal);
    else if (byte == '\t')
        put_tab(terminal);
    else
        put_plain(terminal, byte);
}

void output_discard(struct terminal *terminal)
{
    terminal->output.count = terminal->output.held = 0;
    wait_queue_wake(&terminal->slave_queue, WRITABLE);
}

void output_set_stopped(struct terminal *terminal, bool stopped)
{
    if (stopped == terminal->stopped || terminal->stopped_by_call)
        return;
    terminal->stopped = stopped;
    packet_report(terminal, stopped ? TIOCPKT_STOP : TIOCPKT_START, TIOCPKT_STOP | TIOCPKT_START);
    if (stopped)
        return;
    terminal->output.held = 0;
    terminal_wake_readers(terminal);
    wait_queue_wake(&terminal->slave_queue, WRITABLE);
}

void packet_report(struct terminal *terminal, uint8_t set, uint8_t clear)
{
    if (!terminal->packet_mode)
        return;
    terminal->packet_status = (terminal->packet_status & ~clear) | set;
    wait_queue_wake(&terminal->master_queue, READABLE | POLLPRI);
}
