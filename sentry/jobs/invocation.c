#include "sentry/jobs/invocation.h"

#include "base/scope.h"
#include "sentry/jobs/visit.h"

#include <string.h>

static int split(struct invocation *invocation)
{
    const struct command_body *body = &invocation->counts;
    char ***lists[] = {&invocation->arguments, &invocation->environment, &invocation->exposed,
                       &invocation->folder};
    size_t counts[] = {body->argument_count, body->environment_count, body->exposed_count,
                       body->folder_count};
    size_t total = counts[0] + counts[1] + counts[2] + counts[3];
    if (total > invocation->size || body->folder_count > 1)
        return -EPROTO;
    char **slot = calloc(total + COUNT_OF(lists), sizeof *slot);
    if (!slot)
        return -ENOMEM;

    size_t offset = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++, slot++) {
        *lists[list] = slot;
        for (size_t i = 0; i < counts[list]; i++) {
            if (offset >= invocation->size)
                return -EPROTO;
            *slot++ = invocation->strings + offset;
            offset += strlen(invocation->strings + offset) + 1;
        }
    }
    return offset == invocation->size ? 0 : -EPROTO;
}

/* Takes `strings`, which have a NUL beyond their size. */
static int adopt(struct invocation *invocation, struct command_body counts, char *strings, size_t size)
{
    invocation_clear(invocation);
    *invocation = (struct invocation){.counts = counts, .strings = strings, .size = size};
    int error = split(invocation);
    if (error)
        invocation_clear(invocation);
    return error;
}

int invocation_set(struct invocation *invocation, struct command_body counts, const char *strings,
                   size_t size)
{
    char *copy = calloc(1, size + 1);
    return copy ? adopt(invocation, counts, memcpy(copy, strings, size), size) : -ENOMEM;
}

static bool defines(char **environment, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1;
    for (; *environment; environment++)
        if (!strncmp(*environment, variable, length))
            return true;
    return false;
}

static char *append_all(char *end, char **list)
{
    for (; *list; list++)
        end = stpcpy(end, *list) + 1;
    return end;
}

static int inherit(struct invocation *own, const struct invocation *inherited)
{
    char *strings = calloc(1, own->size + inherited->size + 1);
    if (!strings)
        return -ENOMEM;
    struct command_body counts = own->counts;
    char *end = append_all(strings, own->arguments);
    for (char **variable = inherited->environment; *variable; variable++) {
        if (defines(own->environment, *variable))
            continue;
        end = stpcpy(end, *variable) + 1;
        counts.environment_count++;
    }
    end = append_all(end, own->environment);
    end = append_all(append_all(end, inherited->exposed), own->exposed);
    counts.exposed_count += inherited->counts.exposed_count;
    end = append_all(end, own->folder);
    return adopt(own, counts, strings, (size_t)(end - strings));
}

int invocation_receive(struct invocation *invocation, struct visit *visit, const struct invocation *inherited)
{
    const struct control_message *message = &visit->message;
    struct command_body counts;
    TRY(visit_receive(visit));
    if (message->header.kind != CONTROL_COMMAND || !visit_body(visit, &counts, sizeof counts))
        return -EPROTO;
    size_t size = message->header.size;
    if (size > INVOCATION_MAX_BYTES / 2)
        return -E2BIG;

    AUTO_FREE char *strings = calloc(1, size + 1);
    if (!strings)
        return -ENOMEM;
    for (size_t done = 0; done < size; done += message->body_size) {
        TRY(visit_receive(visit));
        if (message->header.kind != CONTROL_DATA || message->body_size > size - done)
            return -EPROTO;
        memcpy(strings + done, message->body, message->body_size);
    }
    TRY(adopt(invocation, counts, TAKE(strings), size));
    return inherited->strings ? inherit(invocation, inherited) : 0;
}

const char *invocation_folder(const struct invocation *invocation)
{
    return invocation->folder[0] && *invocation->folder[0] ? invocation->folder[0] : GUEST_HOME;
}

size_t invocation_list_bytes(const struct invocation *invocation, bool with_environment)
{
    if (!invocation->strings)
        return 0;
    const char *end = with_environment ? NULL : invocation->environment[0];
    end = end ?: invocation->exposed[0] ?: invocation->folder[0];
    return end ? (size_t)(end - invocation->strings) : invocation->size;
}

void invocation_clear(struct invocation *invocation)
{
    free(invocation->strings);
    free(invocation->arguments);
    *invocation = (struct invocation){0};
}
