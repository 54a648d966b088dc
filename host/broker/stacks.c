#include "host/broker/stacks.h"

#include "host/text/path.h"
#include "host/text/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NATIVE_FRAMES_SAID = 4 };

static bool accept_owner(struct stacks *stacks, const struct control_message *message)
{
    if (stacks->count == MAX_STACKS || message->body_size != sizeof(struct stack_owner))
        return false;
    struct thread_stack *thread = calloc(1, sizeof *thread);
    if (!thread)
        return false;
    memcpy(&thread->owner, message->body, sizeof thread->owner);
    thread->owner.name[sizeof thread->owner.name - 1] = '\0';
    stacks->threads[stacks->count++] = thread;
    return true;
}

bool stacks_accept(struct stacks *stacks, const struct control_message *message)
{
    if (message->header.kind == CONTROL_STACK)
        return accept_owner(stacks, message);
    if (message->header.kind != CONTROL_FRAME || !stacks->count ||
        message->header.detail >= FRAME_LANGUAGES || message->body_size != sizeof(struct stack_frame))
        return false;
    struct frame_list *list = &stacks->threads[stacks->count - 1]->lists[message->header.detail];
    if (list->count == MAX_FRAMES_LISTED)
        return false;
    struct stack_frame *frame = memcpy(&list->frames[list->count++], message->body, sizeof *frame);
    frame->file[sizeof frame->file - 1] = frame->function[sizeof frame->function - 1] = '\0';
    return true;
}

void stacks_free(struct stacks *stacks)
{
    while (stacks->count)
        free(stacks->threads[--stacks->count]);
}

static __attribute__((format(printf, 2, 3))) void append(struct place_text *place, const char *format, ...)
{
    size_t length = strlen(place->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place->text + length, sizeof place->text - length, format, arguments);
    va_end(arguments);
}

static void append_line(struct place_text *place, const char *lead, const struct stack_frame *frame)
{
    append(place, "%s %.60s:%lu in %.40s", lead, path_name(frame->file), frame->place, frame->function);
}

static bool is_library(const char *file)
{
    return strstr(file, "/lib/python") || strstr(file, "/lib64/python") || starts_with(file, "<frozen ");
}

/* The innermost frame of the user's own code, or else the innermost of all. */
static const struct stack_frame *own_frame(const struct frame_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!is_library(list->frames[i].file))
            return &list->frames[i];
    return list->frames;
}

static void append_native(struct place_text *place, const struct frame_list *list)
{
    for (size_t i = 0; i < MIN(list->count, NATIVE_FRAMES_SAID); i++) {
        const struct stack_frame *frame = &list->frames[i];
        append(place, "%s", i ? " < " : "; native: ");
        if (frame->function[0])
            append(place, "%.48s", frame->function);
        else
            append(place, "%.40s%s0x%lx", path_name(frame->file), frame->file[0] ? "+" : "", frame->place);
    }
}

struct place_text stacks_describe(const struct stacks *stacks)
{
    struct place_text place = {""};
    if (!stacks->count)
        return place;
    const struct thread_stack *thread = stacks->threads[0];
    const struct thread_stack *script = stacks->count > 1 ? stacks->threads[1] : NULL;
    if (script && script->owner.pid != thread->owner.pid)
        append(&place, "; in process %d (%s)", thread->owner.pid, thread->owner.name);
    else if (thread->owner.tid != thread->owner.pid)
        append(&place, "; in thread %d", thread->owner.tid);

    const struct frame_list *python = &thread->lists[FRAME_PYTHON];
    if (python->count)
        append_line(&place, "; at", python->frames);
    if (own_frame(python) != python->frames)
        append_line(&place, ", called from", own_frame(python));
    append_native(&place, &thread->lists[FRAME_NATIVE]);
    if (script && script->lists[FRAME_PYTHON].count)
        append_line(&place, "; the script was at", own_frame(&script->lists[FRAME_PYTHON]));
    return place;
}
