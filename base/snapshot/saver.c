#include "base/snapshot/saver.h"

#include "base/clock.h"
#include "base/panic.h"
#include "base/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NESTING = 32, FIRST_SLOTS = 1024 };

struct bytes {
    char *data;
    size_t size, capacity;
};

struct saved {
    const struct object_kind *kind;
    void *object;
};

struct saver {
    int fd;
    char problem[256];
    struct snapshot_trailer trailer;
    enum snapshot_part part;
    struct bytes parts[PART_COUNT]; /* of the pages, only the block being filled */

    struct bytes records[MAX_NESTING]; /* those being written, the innermost last */
    size_t depth;

    struct bytes objects; /* struct saved; an object's id is its place, from 1 */
    size_t linked;        /* how many have had their links written */
    uint32_t *slots;      /* ids, by the hash of the object's address */
    size_t slot_count;
};

void saver_fail(struct saver *saver, const char *format, ...)
{
    if (saver_failed(saver))
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(saver->problem, sizeof saver->problem, format, arguments);
    va_end(arguments);
}

bool saver_failed(const struct saver *saver)
{
    return saver->problem[0];
}

static void append(struct saver *saver, struct bytes *bytes, const void *data, size_t size)
{
    if (!size || saver_failed(saver))
        return;
    if (size > bytes->capacity - bytes->size) {
        size_t capacity = MAX(bytes->size + size, MAX(bytes->capacity + bytes->capacity / 2, 256));
        char *larger = realloc(bytes->data, capacity);
        if (!larger) {
            saver_fail(saver, "the sentry ran out of memory");
            return;
        }
        *bytes = (struct bytes){larger, bytes->size, capacity};
    }
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

/* Seven bits to a byte, the lowest first. */
static void append_number(struct saver *saver, struct bytes *bytes, uint64_t number)
{
    unsigned char digits[10];
    size_t count = 0;
    for (; number >= 0x80; number >>= 7)
        digits[count++] = (unsigned char)(number | 0x80);
    digits[count++] = (unsigned char)number;
    append(saver, bytes, digits, count);
}

static struct bytes *current_record(struct saver *saver)
{
    ASSERT(saver->depth);
    return &saver->records[saver->depth - 1];
}

void save_number(struct saver *saver, uint64_t number)
{
    append_number(saver, current_record(saver), number);
}

void save_signed(struct saver *saver, int64_t number)
{
    save_number(saver, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

void save_bytes(struct saver *saver, const void *bytes, size_t size)
{
    save_number(saver, size);
    append(saver, current_record(saver), bytes, size);
}

void save_string(struct saver *saver, const char *text)
{
    save_bytes(saver, text, strlen(text) + 1);
}

void save_field_table(struct saver *saver, const void *object, const struct field *fields, size_t count)
{
    for (const struct field *field = fields; field < fields + count; field++) {
        const char *place = (const char *)object + field->offset;
        if (field->form == FIELD_RAW) {
            save_bytes(saver, place, field->size);
            continue;
        }
        uint64_t value = 0;
        size_t unused_bits = 8 * (sizeof value - field->size);
        memcpy(&value, place, field->size);
        if (field->form == FIELD_SIGNED)
            save_signed(saver, (int64_t)(value << unused_bits) >> unused_bits);
        else
            save_number(saver, value);
    }
}

static size_t object_count(const struct saver *saver)
{
    return saver->objects.size / sizeof(struct saved);
}

static struct saved object_at(const struct saver *saver, size_t id)
{
    return ((const struct saved *)saver->objects.data)[id - 1];
}

/* The slot that holds the object's id, or the empty one that would. */
static uint32_t *find_slot(const struct saver *saver, const struct object_kind *kind, const void *object)
{
    for (size_t index = (uintptr_t)object * 0x9e3779b97f4a7c15 >> 32;; index++) {
        uint32_t *slot = &saver->slots[index & (saver->slot_count - 1)];
        if (!*slot || (object_at(saver, *slot).object == object && object_at(saver, *slot).kind == kind))
            return slot;
    }
}

static void remember(struct saver *saver, struct saved saved)
{
    append(saver, &saver->objects, &saved, sizeof saved);
    size_t count = object_count(saver), first = count;
    if (2 * count > saver->slot_count) {
        uint32_t *larger = calloc(4 * saver->slot_count, sizeof *larger);
        if (!larger) {
            saver_fail(saver, "the sentry ran out of memory");
            return;
        }
        free(saver->slots);
        saver->slots = larger;
        saver->slot_count *= 4;
        first = 1;
    }
    for (size_t id = first; id <= count && !saver_failed(saver); id++)
        *find_slot(saver, object_at(saver, id).kind, object_at(saver, id).object) = (uint32_t)id;
}

bool saver_has(const struct saver *saver, const struct object_kind *kind, const void *object)
{
    return *find_slot(saver, kind, object);
}

static void end_record(struct saver *saver, const char *tag)
{
    struct bytes *record = &saver->records[--saver->depth], *part = &saver->parts[saver->part];
    append(saver, part, tag, TAG_BYTES);
    append_number(saver, part, record->size);
    append(saver, part, record->data, record->size);
    record->size = 0;
}

void save_object(struct saver *saver, const struct object_kind *kind, void *object)
{
    if (!kind)
        saver_fail(saver, "it holds an object that cannot be saved");
    else if (saver->depth == MAX_NESTING)
        saver_fail(saver, "its objects of kind %s are nested too deeply", kind->tag);
    if (!kind || saver_failed(saver) || saver_has(saver, kind, object))
        return;
    saver->depth++;
    kind->save(saver, object);
    end_record(saver, kind->tag);
    remember(saver, (struct saved){kind, object});
}

void save_reference(struct saver *saver, const struct object_kind *kind, void *object)
{
    if (object)
        save_object(saver, kind, object);
    save_number(saver, object ? *find_slot(saver, kind, object) : 0);
}

static void write_out(struct saver *saver, const void *data, size_t size)
{
    for (size_t done = 0; done < size && !saver_failed(saver);) {
        long written = host_result(write(saver->fd, (const char *)data + done, size - done));
        if (written < 0 && written != -EINTR)
            saver_fail(saver, "%s", strerrordesc_np((int)-written));
        done += (size_t)MAX(written, 0);
    }
}

static void write_block(struct saver *saver, const void *data, size_t size)
{
    uint64_t checksum = snapshot_checksum(data, size);
    append(saver, &saver->parts[PART_CHECKSUMS], &checksum, sizeof checksum);
    write_out(saver, data, size);
}

static void append_pages(struct saver *saver, const char *data, size_t size)
{
    struct bytes *block = &saver->parts[PART_PAGES];
    for (size_t done = 0, step; done < size && !saver_failed(saver); done += step) {
        step = MIN(size - done, SNAPSHOT_BLOCK_BYTES - block->size);
        if (step == SNAPSHOT_BLOCK_BYTES)
            write_block(saver, data + done, step);
        else
            append(saver, block, data + done, step);
        if (block->size == SNAPSHOT_BLOCK_BYTES) {
            write_block(saver, block->data, block->size);
            block->size = 0;
        }
    }
}

uint64_t save_pages(struct saver *saver, const void *data, size_t size)
{
    static const char zeros[PAGE_BYTES];
    uint64_t offset = saver->trailer.parts[PART_PAGES].size;
    append_pages(saver, data, size);
    append_pages(saver, zeros, PAGE_UP(size) - size);
    saver->trailer.parts[PART_PAGES].size += PAGE_UP(size);
    return offset;
}

struct saver *saver_create(int fd, guest_addr address_limit)
{
    AUTO_FREE struct saver *saver = calloc(1, sizeof *saver);
    if (!saver)
        return NULL;
    saver->slots = calloc(FIRST_SLOTS, sizeof *saver->slots);
    if (!saver->slots)
        return NULL;
    saver->slot_count = FIRST_SLOTS;
    saver->fd = fd;
    saver->part = PART_FILES;
    struct snapshot_header *header = &saver->trailer.header;
    *header = (struct snapshot_header){.version = SNAPSHOT_VERSION,
                                       .address_limit = address_limit,
                                       .date = clock_read(CLOCK_REALTIME),
                                       .monotonic = monotonic_now(),
                                       .raw = clock_read(CLOCK_MONOTONIC_RAW),
                                       .boottime = clock_read(CLOCK_BOOTTIME)};
    memcpy(header->magic, SNAPSHOT_MAGIC, sizeof header->magic);
    save_pages(saver, header, sizeof *header);
    return TAKE(saver);
}

void saver_end_part(struct saver *saver)
{
    while (saver->linked < object_count(saver) && !saver_failed(saver)) {
        struct saved saved = object_at(saver, ++saver->linked);
        if (!saved.kind->save_links)
            continue;
        saver->depth++;
        save_number(saver, saver->linked);
        saved.kind->save_links(saver, saved.object);
        end_record(saver, LINKS_TAG);
    }
    saver->part++;
}

int saver_finish(struct saver *saver, char *problem, size_t capacity)
{
    struct snapshot_trailer *trailer = &saver->trailer;
    ASSERT(saver->part == PART_COUNT);
    if (saver->parts[PART_PAGES].size)
        write_block(saver, saver->parts[PART_PAGES].data, saver->parts[PART_PAGES].size);
    for (size_t part = PART_CHECKSUMS; part < PART_COUNT; part++) {
        const struct bytes *bytes = &saver->parts[part];
        trailer->parts[part].size = bytes->size;
        trailer->parts[part].checksum = snapshot_checksum(bytes->size ? bytes->data : "", bytes->size);
        write_out(saver, bytes->data, bytes->size);
    }
    trailer->checksum = snapshot_checksum(trailer, offsetof(struct snapshot_trailer, checksum));
    write_out(saver, trailer, sizeof *trailer);

    int result = saver_failed(saver) ? -EIO : 0;
    (void)snprintf(problem, capacity, "%s", saver->problem);
    for (size_t part = 0; part < PART_COUNT; part++)
        free(saver->parts[part].data);
    for (size_t depth = 0; depth < MAX_NESTING; depth++)
        free(saver->records[depth].data);
    free(saver->objects.data);
    free(saver->slots);
    free(saver);
    return result;
}
