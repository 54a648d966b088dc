#include "base/snapshot/restorer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct restored {
    const struct object_kind *kind;
    void *object;
    bool linked;
};

struct reading {
    jmp_buf escape;
    struct snapshot_trailer trailer;
    char *parts[PART_COUNT];
    const char *next, *end;         /* within the current record */
    const struct object_kind *kind; /* of the object at hand */
    struct restored *objects;
    size_t count, capacity;
};

void restore_fail(struct restorer *restorer, enum restore_failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(restorer->problem, sizeof restorer->problem, format, arguments);
    va_end(arguments);
    _longjmp(restorer->reading->escape, (int)failure);
}

void restore_refuse(struct restorer *restorer)
{
    const struct object_kind *kind = restorer->reading->kind;
    restore_fail(restorer, RESTORE_DAMAGED, "it has a malformed record, at or after one of kind %s",
                 kind ? kind->tag : "none");
}

long restore_try(struct restorer *restorer, long result)
{
    if (result == -ENOMEM || result == -ENOSPC || result == -ENOBUFS)
        restore_fail(restorer, RESTORE_NO_ROOM,
                     "it does not fit in the memory limit; raise it with --memory");
    if (result == -EAGAIN || result == -EMFILE || result == -ENFILE)
        restore_fail(restorer, RESTORE_NO_ROOM,
                     "it needs more processes or descriptors than --pids or the host allows");
    restore_require(restorer, result >= 0);
    return result;
}

void *restore_made(struct restorer *restorer, void *object)
{
    restore_try(restorer, object ? 0 : -ENOMEM);
    return object;
}

static const char *take(struct restorer *restorer, size_t size)
{
    struct reading *reading = restorer->reading;
    restore_require(restorer, size <= (size_t)(reading->end - reading->next));
    reading->next += size;
    return reading->next - size;
}

uint64_t restore_number(struct restorer *restorer, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0, digit = 0x80; digit & 0x80; shift += 7) {
        restore_require(restorer, shift < 64);
        digit = (unsigned char)*take(restorer, 1);
        number |= (uint64_t)(digit & 0x7f) << shift;
    }
    restore_require(restorer, number <= most);
    return number;
}

int64_t restore_signed(struct restorer *restorer, int64_t least, int64_t most)
{
    uint64_t folded = restore_number(restorer, UINT64_MAX);
    int64_t number = (int64_t)(folded >> 1 ^ -(folded & 1));
    restore_require(restorer, number >= least && number <= most);
    return number;
}

size_t restore_count(struct restorer *restorer, size_t most)
{
    size_t count = restore_number(restorer, most);
    restore_require(restorer, count <= (size_t)(restorer->reading->end - restorer->reading->next));
    return count;
}

const void *restore_bytes(struct restorer *restorer, size_t most, size_t *size)
{
    *size = restore_number(restorer, most);
    return take(restorer, *size);
}

const char *restore_string(struct restorer *restorer, size_t capacity)
{
    size_t size = 0;
    const char *text = restore_bytes(restorer, capacity, &size);
    restore_require(restorer, size && strnlen(text, size) == size - 1);
    return text;
}

void restore_exactly(struct restorer *restorer, void *to, size_t size)
{
    restore_require(restorer, restore_number(restorer, size) == size);
    memcpy(to, take(restorer, size), size);
}

static uint64_t restore_field(struct restorer *restorer, const struct field *field)
{
    uint64_t widest = UINT64_MAX >> 8 * (sizeof widest - field->size);
    if (field->form == FIELD_SIGNED) {
        int64_t highest = (int64_t)(widest >> 1);
        return (uint64_t)restore_signed(restorer, MAX(field->least, -highest - 1),
                                        (int64_t)MIN(field->most, (uint64_t)highest));
    }
    uint64_t value = restore_number(restorer, MIN(field->most, widest));
    restore_require(restorer, value >= (uint64_t)MAX(field->least, 0));
    return value;
}

void restore_field_table(struct restorer *restorer, void *object, const struct field *fields, size_t count)
{
    for (const struct field *field = fields; field < fields + count; field++) {
        char *place = (char *)object + field->offset;
        if (field->form == FIELD_RAW)
            restore_exactly(restorer, place, field->size);
        else
            memcpy(place, &(uint64_t){restore_field(restorer, field)}, field->size);
    }
}

void *restore_optional(struct restorer *restorer, const struct object_kind *kind)
{
    size_t id = restore_number(restorer, restorer->reading->count);
    if (!id)
        return NULL;
    const struct restored *found = &restorer->reading->objects[id - 1];
    restore_require(restorer, found->kind == kind || found->kind->family == kind);
    return found->object;
}

void *restore_reference(struct restorer *restorer, const struct object_kind *kind)
{
    void *object = restore_optional(restorer, kind);
    restore_require(restorer, object);
    return object;
}

uint64_t restore_pages(struct restorer *restorer, uint64_t size)
{
    uint64_t end = restorer->reading->trailer.parts[PART_PAGES].size;
    uint64_t offset = restore_number(restorer, end);
    restore_require(restorer, offset && offset % PAGE_BYTES == 0 && size <= end - offset);
    return offset;
}

static void read_object(struct restorer *restorer, const char *tag)
{
    struct reading *reading = restorer->reading;
    size_t index = 0;
    while (index < restorer->kind_count && memcmp(restorer->kinds[index]->tag, tag, TAG_BYTES) != 0)
        index++;
    restore_require(restorer, index < restorer->kind_count);
    if (reading->count == reading->capacity) {
        reading->capacity = MAX(2 * reading->capacity, 256);
        reading->objects = restore_made(
            restorer, reallocarray(reading->objects, reading->capacity, sizeof *reading->objects));
    }
    reading->kind = restorer->kinds[index];
    void *object = restore_made(restorer, reading->kind->restore(restorer));
    reading->objects[reading->count++] = (struct restored){reading->kind, object, false};
}

static void read_links(struct restorer *restorer)
{
    struct reading *reading = restorer->reading;
    size_t id = restore_number(restorer, reading->count);
    restore_require(restorer, id);
    struct restored *target = &reading->objects[id - 1];
    reading->kind = target->kind;
    restore_require(restorer, target->kind->restore_links && !target->linked);
    target->linked = true;
    target->kind->restore_links(restorer, target->object);
}

static void read_part(struct restorer *restorer, enum snapshot_part part)
{
    struct reading *reading = restorer->reading;
    const char *end = reading->parts[part] + reading->trailer.parts[part].size;
    for (reading->next = reading->parts[part]; reading->next < end;) {
        reading->end = end;
        const char *tag = take(restorer, TAG_BYTES);
        size_t size = restore_count(restorer, SIZE_MAX);
        reading->end = reading->next + size;
        if (memcmp(tag, LINKS_TAG, TAG_BYTES) == 0)
            read_links(restorer);
        else
            read_object(restorer, tag);
        restore_require(restorer, reading->next == reading->end);
    }
    for (size_t i = 0; i < reading->count; i++)
        restore_require(restorer, reading->objects[i].linked || !reading->objects[i].kind->restore_links);
}

static void load(struct restorer *restorer, enum snapshot_part last)
{
    struct reading *reading = restorer->reading;
    const char *cause = NULL;
    int error = snapshot_read_trailer(restorer->fd, &reading->trailer, &cause);
    for (enum snapshot_part part = PART_FILES; part <= last && !error; part++)
        error = snapshot_read_part(restorer->fd, &reading->trailer, part, &reading->parts[part], &cause);
    if (error)
        restore_fail(restorer, error == -ENOMEM ? RESTORE_NO_ROOM : RESTORE_DAMAGED, "%s", cause);
    restorer->version = reading->trailer.header.version;
}

static void restore_all(struct restorer *restorer, enum snapshot_part last)
{
    struct reading *reading = restorer->reading;
    load(restorer, last);
    for (enum snapshot_part part = PART_FILES; part <= last; part++)
        read_part(restorer, part);

    for (size_t i = 0; i < reading->count; i++) {
        reading->kind = reading->objects[i].kind;
        if (reading->kind->finish)
            reading->kind->finish(restorer, reading->objects[i].object);
    }
    for (size_t i = reading->count; i--;) {
        const struct object_kind *kind = reading->objects[i].kind;
        kind = kind->family ? kind->family : kind;
        if (kind->release)
            kind->release(reading->objects[i].object);
    }
}

static int attempt(struct restorer *restorer, enum snapshot_part last)
{
    int failure = _setjmp(restorer->reading->escape);
    if (!failure)
        restore_all(restorer, last);
    return failure;
}

int restorer_run(struct restorer *restorer, enum snapshot_part last)
{
    struct reading reading = {0};
    restorer->reading = &reading;
    int failure = attempt(restorer, last);
    restorer->reading = NULL;
    for (size_t part = 0; part < PART_COUNT; part++)
        free(reading.parts[part]);
    free(reading.objects);
    return failure;
}
