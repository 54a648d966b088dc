/* Reads a snapshot's records. Nothing here returns on failure: it jumps out to restorer_run. */
#pragma once

#include "base/ledger.h"
#include "base/snapshot/format.h"
#include "base/snapshot/kind.h"

enum restore_failure {
    RESTORE_DAMAGED = 1,  /* the file is at fault */
    RESTORE_NO_ROOM,      /* the sandbox's limits, or the host's, are too low for it */
    RESTORE_HOST_CHANGED, /* its processes cannot go on here, though its files can */
};

struct restorer {
    /* The new sandbox, which is empty but for what every one starts with. */
    struct ledger *ledger;
    struct loop *loop;
    struct fs *fs;
    struct net *net;
    struct kernel *kernel;

    int fd; /* the file: read-only, unchanging, and open for as long as the sentry lives */
    const struct object_kind *const *kinds;
    size_t kind_count;

    /* Set by restorer_run. */
    uint64_t version;
    char problem[512];
    struct reading *reading;
};

uint64_t restore_number(struct restorer *restorer, uint64_t most);
int64_t restore_signed(struct restorer *restorer, int64_t least, int64_t most);

/* A number of items that follow in this record, so that it cannot exceed the bytes left there. */
size_t restore_count(struct restorer *restorer, size_t most);

/* Each of these two lasts until the restore ends. The string's length is below `capacity`. */
const void *restore_bytes(struct restorer *restorer, size_t most, size_t *size);
const char *restore_string(struct restorer *restorer, size_t capacity);

/* What save_bytes wrote, which must have this size. */
void restore_exactly(struct restorer *restorer, void *to, size_t size);

#define restore_fields(restorer, object, table) restore_field_table(restorer, object, table, COUNT_OF(table))
void restore_field_table(struct restorer *restorer, void *object, const struct field *fields, size_t count);

/* Each lends an object of this kind or family. Only the second can give NULL. */
void *restore_reference(struct restorer *restorer, const struct object_kind *kind);
void *restore_optional(struct restorer *restorer, const struct object_kind *kind);

/* Reads a number that save_pages gave, and checks that `size` bytes of pages lie there. */
uint64_t restore_pages(struct restorer *restorer, uint64_t size);

_Noreturn void restore_fail(struct restorer *restorer, enum restore_failure failure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails as damaged. */
_Noreturn void restore_refuse(struct restorer *restorer);

static inline void restore_require(struct restorer *restorer, bool condition)
{
    if (!condition)
        restore_refuse(restorer);
}

/* For the results of the usual constructors. NULL, and the errors of a shortage, fail for lack of room; other
 * errors as damage. Each passes a good result on. */
void *restore_made(struct restorer *restorer, void *object);
long restore_try(struct restorer *restorer, long result);

static inline void *restore_alloc(struct restorer *restorer, size_t size)
{
    return restore_made(restorer, ledger_alloc(restorer->ledger, size));
}

/* Makes every object up to the end of `last`, a part. Gives 0, or an enum restore_failure with its cause in
 * `problem`; the sandbox must then be abandoned as it is. */
int restorer_run(struct restorer *restorer, enum snapshot_part last);
