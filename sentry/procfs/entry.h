/* The trees are static tables of entries. A node is an entry, with the ids picked up on the way to it. */
#pragma once

#include "sentry/machine.h"
#include "sentry/procfs/format.h"

/* Which of a node's `ids` is which. */
enum id_slot { ID_PROCESS, ID_THREAD, ID_NUMBER };

/* What a node's ids mean at this moment. */
struct subject {
    struct kernel *kernel;
    struct caller *reader;
    struct process *process; /* NULL outside /proc/PID */
    struct task *task;       /* the thread named, or else the process's oldest; NULL for a zombie */
    bool thread;             /* it was named as a thread */
    int number;              /* of a descriptor or a core */
};

/* NULL for a zombie, and for a task that is ending. */
static inline struct memory *subject_memory(const struct subject *subject)
{
    return subject->task ? subject->task->memory : NULL;
}

static inline const char *subject_name(const struct subject *subject)
{
    return subject->task ? subject->task->name : subject->process->name;
}

typedef int generator(const struct subject *subject, struct synthetic_text *text);

struct entry {
    const char *name; /* NULL ends a table */
    mode_t mode;
    bool unlisted; /* reading it has effects, so a walk of the tree must not come upon it */

    /* A folder has the entries of up to two tables, and then a series. */
    const struct entry *children[2];
    const struct series *series;

    /* A file or a link has one of these three. */
    const char *text;
    generator *generate;
    int (*jump)(const struct subject *subject, struct file **file); /* see struct synthetic_ops */

    int (*store)(const struct subject *subject, const char *data);
};

/* Like entries that differ by a number. The entry's name is what comes before the number. */
struct series {
    struct entry entry;
    enum id_slot slot;
    int (*next)(const struct subject *folder, int from);      /* the first number from `from` on, or -1 */
    bool (*hidden)(const struct subject *folder, int number); /* optional: not listed, but there */
};

// clang-format off
#define FOLDER(name_, table)     {.name = (name_), .mode = S_IFDIR | 0555, .children = {table}}
#define FIXED(name_, text_)      {.name = (name_), .mode = S_IFREG | 0444, .text = (text_)}
#define GENERATED(name_, how)    {.name = (name_), .mode = S_IFREG | 0444, .generate = (how)}
#define PRIVATE(name_, how)      {.name = (name_), .mode = S_IFREG | 0400, .generate = (how)}
#define MAGIC_LINK(name_, how)   {.name = (name_), .mode = S_IFLNK | 0777, .jump = (how)}
#define END_OF_TABLE             {0}
// clang-format on

struct synthetic_node entry_root(struct kernel *kernel, const struct entry *entry);
