/* A snapshot is a graph of objects. Each kind says how one of its objects is written and made again.
 *
 * An object's own record may refer only to objects that can be made before it, and those are written first,
 * on demand. Such a chain is short: one that a guest can lengthen is written in order by its owner, or goes
 * in the links. Links are written afterwards, and may refer to anything, so they carry the cycles.
 *
 * Everything read back is hostile: bound it, and build objects so that their invariants hold whatever it
 * says. A failed restore does not return, and the sentry then ends, so nothing needs undoing. */
#pragma once

#include "base/macros.h"

struct saver;
struct restorer;

struct object_kind {
    const char *tag; /* four characters, which never change; NULL for a family */

    /* A reference to a family accepts any of its kinds. The family then supplies `release`. */
    const struct object_kind *family;

    void (*save)(struct saver *saver, void *object);
    void *(*restore)(struct restorer *restorer);

    /* The rest is optional. */
    void (*save_links)(struct saver *saver, void *object);
    void (*restore_links)(struct restorer *restorer, void *object);

    /* Runs when the whole snapshot has been read, in the order in which the objects were made. It reads
     * nothing more, and may still fail the restore. */
    void (*finish)(struct restorer *restorer, void *object);

    /* Drops the reference that `restore` gave, after every `finish`. */
    void (*release)(void *object);
};

/* A plain member of a structure. One table serves for both saving and restoring. */
struct field {
    size_t offset, size;
    enum { FIELD_UNSIGNED, FIELD_SIGNED, FIELD_RAW } form;
    int64_t least;
    uint64_t most;
};

#define MEMBER_OF(type, member) (((type *)0)->member)

/* An integer, an enum or a bool. */
#define FIELD_WITHIN(type, member, lowest, highest)             \
    {                                                           \
        offsetof(type, member), sizeof MEMBER_OF(type, member), \
            _Generic(MEMBER_OF(type, member), char              \
                     : FIELD_SIGNED, signed char                \
                     : FIELD_SIGNED, short                      \
                     : FIELD_SIGNED, int                        \
                     : FIELD_SIGNED, long                       \
                     : FIELD_SIGNED, default                    \
                     : FIELD_UNSIGNED),                         \
            (lowest), (highest)                                 \
    }

/* One of which any value will do. */
#define FIELD_ANY(type, member) \
    FIELD_WITHIN(type, member, INT64_MIN, _Generic(MEMBER_OF(type, member), bool : 1, default : UINT64_MAX))

/* An array of bytes, or a structure whose layout is Linux's ABI. Any contents will do. */
#define FIELD_BYTES(type, member)                                               \
    {                                                                           \
        offsetof(type, member), sizeof MEMBER_OF(type, member), FIELD_RAW, 0, 0 \
    }
