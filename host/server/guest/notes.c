#include "host/server/guest/notes.h"

#include "base/scope.h"

#include <string.h>

/* As many as a sandbox has commands. Past that, the oldest goes. */
enum { NOTES_MAX = 256, CONFIG_BYTES_MAX = 4096 };

struct note {
    struct list link;
    uint64_t command;
    char config[]; /* JSON */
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

void notes_add(struct guest_state *state, uint64_t command, const cJSON *config)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(config);
    size_t count = 0, size = text ? strlen(text) + 1 : SIZE_MAX;
    struct note *note = size <= CONFIG_BYTES_MAX ? calloc(1, sizeof *note + size) : NULL;
    if (!note)
        return;
    note->command = command;
    memcpy(note->config, text, size);
    HOLD(&state->lock);
    LIST_FOR_EACH(old, &state->notes, struct note, link)
        if (++count >= NOTES_MAX)
            note_free(old);
    list_prepend(&state->notes, &note->link);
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
    return note ? cJSON_Parse(note->config) : NULL;
}
