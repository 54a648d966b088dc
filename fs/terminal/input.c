/* Input: what becomes of each byte that the master writes. */
#include "fs/terminal/state.h"

#include <signal.h>

void input_append(struct terminal *terminal, uint16_t entry)
{
    bool line_full = is_canonical(terminal) && terminal->input.count - terminal->input.finished >= LINE_LIMIT;
    if (terminal->input.count == QUEUE_SIZE || (line_full && !(entry & ENDS_LINE)))
        return;
    *input_at(terminal, terminal->input.count++) = entry;
    if (entry & ENDS_LINE)
        terminal->input.finished = terminal->input.count;
}

void input_discard(struct terminal *terminal)
{
    terminal->input.count = terminal->input.finished = 0;
    terminal->erasing = false;
    packet_report(terminal, TIOCPKT_FLUSHREAD, 0);
    wait_queue_wake(&terminal->master_queue, WRITABLE);
}

/* What has been typed loses its lines. In canonical mode all of it counts as one. */
void input_regroup(struct terminal *terminal)
{
    for (size_t i = 0; i < terminal->input.count; i++)
        *input_at(terminal, i) &= UINT8_MAX;
    terminal->input.finished = is_canonical(terminal) ? terminal->input.count : 0;
    terminal->erasing = terminal->literal_next = false;
    if (!terminal->input.finished)
        return;
    uint16_t *last = input_at(terminal, terminal->input.count - 1);
    *last |= *last ? ENDS_LINE : ENDS_LINE | IS_EOF;
}

/* Under PARMRK, 0xff starts an error mark, so a real one is doubled. */
static void store(struct terminal *terminal, uint8_t byte, uint16_t marks)
{
    if (byte == UINT8_MAX && terminal->modes.input & PARMRK)
        input_append(terminal, byte);
    input_append(terminal, byte | marks);
}

static bool control_flow(struct terminal *terminal, uint8_t byte)
{
    bool start = is_key(terminal, VSTART, byte);
    if (!(terminal->modes.input & IXON) || !(start || is_key(terminal, VSTOP, byte)))
        return false;
    output_set_stopped(terminal, !start);
    return true;
}

static bool raise_signal(struct terminal *terminal, uint8_t byte)
{
    int signal = is_key(terminal, VINTR, byte)   ? SIGINT
                 : is_key(terminal, VQUIT, byte) ? SIGQUIT
                 : is_key(terminal, VSUSP, byte) ? SIGTSTP
                                                 : 0;
    if (!signal || !has_local(terminal, ISIG))
        return false;
    terminal_signal_foreground(terminal, signal);
    if (!has_local(terminal, NOFLSH)) {
        input_discard(terminal);
        /* Linux has already handed the master one buffer's worth. */
        terminal->output.count = MIN(output_ready(terminal), LINE_LIMIT);
        terminal->output.held = 0;
        packet_report(terminal, TIOCPKT_FLUSHWRITE, 0);
        wait_queue_wake(&terminal->slave_queue, WRITABLE);
    }
    if (terminal->modes.input & IXON)
        output_set_stopped(terminal, false);
    if (has_local(terminal, ECHO))
        echo_byte(terminal, byte);
    return true;
}

static void receive_canonical(struct terminal *terminal, uint8_t byte)
{
    if (edit_line(terminal, byte))
        return;
    if (byte == '\n') {
        if (has_local(terminal, ECHO | ECHONL))
            output_put(terminal, byte);
        store(terminal, byte, ENDS_LINE);
    } else if (is_key(terminal, VEOF, byte)) {
        input_append(terminal, ENDS_LINE | IS_EOF);
    } else {
        bool ends =
            is_key(terminal, VEOL, byte) || (has_local(terminal, IEXTEN) && is_key(terminal, VEOL2, byte));
        echo_typed(terminal, byte);
        store(terminal, byte, ends ? ENDS_LINE : 0);
    }
}

static void receive_mapped(struct terminal *terminal, uint8_t typed)
{
    uint32_t flags = terminal->modes.input;
    if (typed == '\r' && flags & IGNCR)
        return;
    uint8_t byte = typed == '\r' && flags & ICRNL ? '\n' : typed == '\n' && flags & INLCR ? '\r' : typed;
    if (is_canonical(terminal)) {
        receive_canonical(terminal, byte);
        return;
    }
    /* Only a newline that mapping made is echoed as one. */
    if (byte == '\n' && typed == '\r' && has_local(terminal, ECHO))
        output_put(terminal, byte);
    else
        echo_typed(terminal, byte);
    store(terminal, byte, 0);
}

void input_receive(struct terminal *terminal, uint8_t byte)
{
    uint32_t flags = terminal->modes.input;
    if (flags & ISTRIP)
        byte &= 0x7f;
    if (flags & IUCLC && has_local(terminal, IEXTEN) && is_upper(byte))
        byte += 'a' - 'A';
    if (has_local(terminal, EXTPROC)) {
        input_append(terminal, byte);
        return;
    }
    bool literal = terminal->literal_next;
    terminal->literal_next = false;
    if (!literal && (control_flow(terminal, byte) || raise_signal(terminal, byte)))
        return;
    if (flags & IXON && flags & IXANY)
        output_set_stopped(terminal, false);
    if (literal) {
        echo_typed(terminal, byte);
        store(terminal, byte, 0);
    } else {
        receive_mapped(terminal, byte);
    }
}

void console_deliver(struct terminal *terminal, const char *data, size_t size)
{
    bool canonical = is_canonical(terminal);
    if (!size && canonical)
        input_append(terminal, ENDS_LINE | IS_EOF);
    for (size_t i = 0; i < size; i++)
        input_append(terminal,
                     (uint8_t)data[i] | (canonical && (data[i] == '\n' || i == size - 1) ? ENDS_LINE : 0));
    terminal->input_ended = !size && !canonical;
    wait_queue_wake(&terminal->slave_queue, READABLE);
}
