#include "host/server/guest/notes.h"

#include "base/scope.h"

#include <string.h>

/* As many as a sandbox has commands. Past that, the oldest goes. */
enum { NOTES_MAX = 256, CONFIG_BYTES_MAX = 4096 };

struct note {
    struct list link;
    uint64_t command;
    bool input_closed;
    char config[]; /* JSON, or empty */
};

static void note_free(struct note *note)
{
    if (note)
        list_remove(&note->link);
    free(note);
}

void notes_free(struct list *notes)
{
    LIST_FOR_EACH(note, notes, struct note, link)
        note_free(note);
}

static struct note *find(struct guest_state *state, uint64_t command)
{
    LIST_FOR_EACH(note, &state->notes, struct note, link)
        if (note->command == command)
            return note;
    return NULL;
}

static struct note *insert(struct guest_state *state, uint64_t command, const char *config)
{
    size_t count = 0, size = strlen(config) + 1;
    LIST_FOR_EACH(old, &state->notes, struct note, link)
        if (++count >= NOTES_MAX)
            note_free(old);
    struct note *note = malloc(sizeof *note + size);
    if (!note)
        return NULL;
    *note = (struct note){.command = command};
    memcpy(note->config, config, size);
    list_prepend(&state->notes, &note->link);
    return note;
}

void notes_add(struct guest_state *state, uint64_t command, const cJSON *config)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(config);
    HOLD(&state->lock);
    if (text && strlen(text) < CONFIG_BYTES_MAX && !find(state, command))
        insert(state, command, text);
}

void notes_forget(struct guest_state *state, uint64_t command)
{
    HOLD(&state->lock);
    note_free(find(state, command));
}

cJSON *notes_config(struct guest_state *state, uint64_t command)
{
    HOLD(&state->lock);
    const struct note *note = find(state, command);
    return note && note->config[0] ? cJSON_Parse(note->config) : NULL;
}

void notes_close_input(struct guest_state *state, uint64_t command)
{
    HOLD(&state->lock);
    struct note *note = find(state, command) ?: insert(state, command, "");
    if (note)
        note->input_closed = true;
}

bool notes_input_is_closed(struct guest_state *state, uint64_t command)
{
    HOLD(&state->lock);
    const struct note *note = find(state, command);
    return note && note->input_closed;
}
