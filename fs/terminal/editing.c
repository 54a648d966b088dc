/* Echo, and the keys that edit the unfinished line in canonical mode. */
#include "fs/terminal/state.h"

enum reach { ONE_CHARACTER, ONE_WORD, WHOLE_LINE };

static uint8_t byte_at(struct terminal *terminal, size_t index)
{
    return (uint8_t)*input_at(terminal, index);
}

static bool line_empty(const struct terminal *terminal)
{
    return terminal->input.count == terminal->input.finished;
}

static void put_text(struct terminal *terminal, const char *text)
{
    while (*text)
        output_put(terminal, (uint8_t)*text++);
}

void echo_byte(struct terminal *terminal, uint8_t byte)
{
    if (has_local(terminal, ECHOCTL) && is_control(byte) && byte != '\t') {
        output_put_raw(terminal, '^');
        output_put_raw(terminal, byte ^ 0x40);
        terminal->column += 2;
    } else {
        output_put(terminal, byte);
    }
}

static void finish_erasing(struct terminal *terminal)
{
    if (terminal->erasing)
        output_put(terminal, '/');
    terminal->erasing = false;
}

void echo_typed(struct terminal *terminal, uint8_t byte)
{
    if (!has_local(terminal, ECHO))
        return;
    finish_erasing(terminal);
    if (line_empty(terminal))
        terminal->line_column = terminal->column;
    echo_byte(terminal, byte);
}

/* The columns that the echo of a byte other than a tab took. */
static unsigned width_of(const struct terminal *terminal, uint8_t byte)
{
    if (is_control(byte))
        return has_local(terminal, ECHOCTL) ? 2 : 0;
    return !is_continuation(terminal, byte);
}

/* A tab's width depends on what lies between it and the previous tab, or the start of the line. */
static void rub_out_tab(struct terminal *terminal, size_t index)
{
    unsigned columns = 0;
    for (; index > terminal->input.finished && byte_at(terminal, index - 1) != '\t'; index--)
        columns += width_of(terminal, byte_at(terminal, index - 1));
    if (index == terminal->input.finished)
        columns += terminal->line_column;
    for (unsigned steps = TAB_WIDTH - columns % TAB_WIDTH; steps; steps--) {
        output_put_raw(terminal, '\b');
        terminal->column -= terminal->column > 0;
    }
}

/* Shows that the character from `index` to the end of the line is going. */
static void echo_erasure(struct terminal *terminal, size_t index, enum reach reach)
{
    uint8_t byte = byte_at(terminal, index);
    if (has_local(terminal, ECHOPRT)) {
        if (!terminal->erasing)
            output_put(terminal, '\\');
        terminal->erasing = true;
        for (; index < terminal->input.count; index++)
            echo_byte(terminal, byte_at(terminal, index));
    } else if (reach == ONE_CHARACTER && !has_local(terminal, ECHOE)) {
        echo_byte(terminal, terminal->modes.keys[VERASE]);
    } else if (byte == '\t') {
        rub_out_tab(terminal, index);
    } else {
        for (unsigned width = width_of(terminal, byte); width; width--)
            put_text(terminal, "\b \b");
    }
}

static bool is_word_part(uint8_t byte)
{
    return is_upper(byte) || is_lower(byte) || (byte >= '0' && byte <= '9') || byte == '_';
}

static void erase(struct terminal *terminal, enum reach reach)
{
    if (line_empty(terminal))
        return;
    bool in_word = false;
    do {
        size_t index = terminal->input.count - 1;
        while (index > terminal->input.finished && is_continuation(terminal, byte_at(terminal, index)))
            index--;
        uint8_t byte = byte_at(terminal, index);
        if (is_continuation(terminal, byte) || (reach == ONE_WORD && in_word && !is_word_part(byte)))
            break;
        in_word = is_word_part(byte);
        if (has_local(terminal, ECHO))
            echo_erasure(terminal, index, reach);
        terminal->input.count = index;
    } while (reach != ONE_CHARACTER && !line_empty(terminal));
    if (line_empty(terminal) && has_local(terminal, ECHO))
        finish_erasing(terminal);
}

static void kill_line(struct terminal *terminal)
{
    const uint32_t visual = ECHO | ECHOE | ECHOK | ECHOKE;
    if (line_empty(terminal) || (terminal->modes.local & visual) == visual) {
        erase(terminal, WHOLE_LINE);
        return;
    }
    terminal->input.count = terminal->input.finished;
    if (!has_local(terminal, ECHO))
        return;
    finish_erasing(terminal);
    echo_byte(terminal, terminal->modes.keys[VKILL]);
    if (has_local(terminal, ECHOK))
        output_put(terminal, '\n');
}

static void quote_next(struct terminal *terminal)
{
    terminal->literal_next = true;
    if (!has_local(terminal, ECHO))
        return;
    finish_erasing(terminal);
    if (has_local(terminal, ECHOCTL))
        put_text(terminal, "^\b");
}

static void reprint(struct terminal *terminal)
{
    finish_erasing(terminal);
    echo_byte(terminal, terminal->modes.keys[VREPRINT]);
    output_put(terminal, '\n');
    for (size_t i = terminal->input.finished;
         i < terminal->input.count && terminal->output.count < QUEUE_SIZE; i++)
        echo_byte(terminal, byte_at(terminal, i));
}

bool edit_line(struct terminal *terminal, uint8_t byte)
{
    bool extended = has_local(terminal, IEXTEN);
    if (is_key(terminal, VERASE, byte))
        erase(terminal, ONE_CHARACTER);
    else if (extended && is_key(terminal, VWERASE, byte))
        erase(terminal, ONE_WORD);
    else if (is_key(terminal, VKILL, byte))
        kill_line(terminal);
    else if (extended && is_key(terminal, VLNEXT, byte))
        quote_next(terminal);
    else if (extended && has_local(terminal, ECHO) && is_key(terminal, VREPRINT, byte))
        reprint(terminal);
    else
        return false;
    return true;
}
