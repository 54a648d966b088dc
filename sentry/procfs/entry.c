#include "sentry/procfs/entry.h"

#include <limits.h>
#include <stdio.h>

/* In a listing, a series follows the tables, none of which is this long. */
enum { SERIES_POSITION = 256 };

static const struct synthetic_ops folder_ops, text_ops, writable_ops, magic_link_ops;

static int resolve(const struct synthetic_node *node, struct caller *caller, struct subject *subject)
{
    struct kernel *kernel = node->owner;
    int pid = node->ids[ID_PROCESS], tid = node->ids[ID_THREAD];
    *subject = (struct subject){.kernel = kernel, .reader = caller, .number = node->ids[ID_NUMBER]};
    if (!pid)
        return 0;
    struct task *task = task_find(kernel, tid ? tid : pid);
    subject->process = task ? task->process : process_find(kernel, tid ? tid : pid);
    if (!subject->process)
        return -ESRCH;
    subject->thread = tid || pid != subject->process->pid;
    subject->task = task ? task : process_first_task(subject->process);
    return 0;
}

/* `node` already has its owner and ids. */
static void adopt(struct synthetic_node *node, const struct entry *entry)
{
    node->row = entry;
    node->mode = entry->mode;
    node->uid = node->ids[ID_PROCESS] ? GUEST_UID : 0;
    if (S_ISDIR(entry->mode))
        node->ops = &folder_ops;
    else if (entry->jump)
        node->ops = &magic_link_ops;
    else
        node->ops = entry->store ? &writable_ops : &text_ops;
}

/* The number in a name of the series, written in its one right way; or -1. */
static int parse_number(const struct series *series, const char *name)
{
    size_t prefix = strlen(series->entry.name);
    if (strncmp(name, series->entry.name, prefix) != 0)
        return -1;
    const char *digits = name + prefix;
    if (!digits[0] || (digits[0] == '0' && digits[1]))
        return -1;
    int64_t number = 0;
    for (; *digits >= '0' && *digits <= '9' && number < INT_MAX; digits++)
        number = number * 10 + (*digits - '0');
    return *digits || number >= INT_MAX ? -1 : (int)number;
}

static int folder_recall(const struct synthetic_node *node, const char *name, struct synthetic_node *found)
{
    const struct entry *folder = node->row;
    for (size_t table = 0; table < COUNT_OF(folder->children); table++)
        for (const struct entry *entry = folder->children[table]; entry && entry->name; entry++)
            if (!strcmp(entry->name, name)) {
                adopt(found, entry);
                return 0;
            }

    const struct series *series = folder->series;
    int number = series ? parse_number(series, name) : -1;
    if (number < 0 || (!number && series->slot != ID_NUMBER))
        return -ENOENT;
    found->ids[series->slot] = number;
    adopt(found, &series->entry);
    return 0;
}

static int folder_lookup(const struct synthetic_node *node, struct caller *caller, const char *name,
                         struct synthetic_node *found)
{
    const struct series *series = ((const struct entry *)node->row)->series;
    struct subject subject;
    if (resolve(node, caller, &subject) < 0)
        return -ENOENT;
    TRY(folder_recall(node, name, found));
    if (!series || found->row != &series->entry)
        return 0;
    int number = found->ids[series->slot];
    return series->next(&subject, number) == number || (series->hidden && series->hidden(&subject, number))
               ? 0
               : -ENOENT;
}

static void list_series(const struct series *series, const struct subject *subject,
                        struct synthetic_node child, int first, struct synthetic_listing *listing)
{
    for (int number = series->next(subject, first); number >= 0; number = series->next(subject, number + 1)) {
        char name[32];
        snprintf(name, sizeof name, "%s%d", series->entry.name, number);
        child.ids[series->slot] = number;
        adopt(&child, &series->entry);
        if (!synthetic_emit(listing, name, &child, SERIES_POSITION + (int64_t)number))
            return;
    }
}

static int folder_list(const struct synthetic_node *node, struct caller *caller, int64_t from,
                       struct synthetic_listing *listing)
{
    const struct entry *folder = node->row;
    struct subject subject;
    if (resolve(node, caller, &subject) < 0)
        return -ENOENT;
    struct synthetic_node child = *node;
    int64_t position = 0;
    for (size_t table = 0; table < COUNT_OF(folder->children); table++)
        for (const struct entry *entry = folder->children[table]; entry && entry->name; entry++) {
            adopt(&child, entry);
            if (!entry->unlisted && !synthetic_emit(listing, entry->name, &child, position++))
                return 0;
        }
    if (folder->series && from < INT_MAX)
        list_series(folder->series, &subject, child, (int)(MAX(from, SERIES_POSITION) - SERIES_POSITION),
                    listing);
    return 0;
}

static int text_generate(const struct synthetic_node *node, struct caller *caller,
                         struct synthetic_text *text)
{
    const struct entry *entry = node->row;
    struct subject subject;
    TRY(resolve(node, caller, &subject));
    if (entry->generate)
        return entry->generate(&subject, text);
    synthetic_print(text, "%s", entry->text);
    return 0;
}

static int text_store(const struct synthetic_node *node, struct caller *caller, const char *data, size_t size)
{
    struct subject subject;
    TRY(resolve(node, caller, &subject));
    return ((const struct entry *)node->row)->store(&subject, data);
}

static int link_jump(const struct synthetic_node *node, struct caller *caller, struct file **file)
{
    struct subject subject;
    if (resolve(node, caller, &subject) < 0 || !subject.task)
        return -ENOENT;
    return ((const struct entry *)node->row)->jump(&subject, file);
}

static const struct synthetic_ops folder_ops = {
    .lookup = folder_lookup, .list = folder_list, .recall = folder_recall};
static const struct synthetic_ops text_ops = {.generate = text_generate};
static const struct synthetic_ops writable_ops = {.generate = text_generate, .store = text_store};
static const struct synthetic_ops magic_link_ops = {.jump = link_jump};

struct synthetic_node entry_root(struct kernel *kernel, const struct entry *entry)
{
    struct synthetic_node node = {.owner = kernel};
    adopt(&node, entry);
    return node;
}
