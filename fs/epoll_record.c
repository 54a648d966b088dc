/* The ready list is saved as it is, and no file is polled: an edge is neither lost nor reported twice. */
#include "fs/epoll_state.h"
#include "fs/fdtable.h"
#include "fs/file_record.h"

static const struct field entry_fields[] = {
    FIELD_ANY(struct entry, waiter.events),
    FIELD_ANY(struct entry, mode),
    FIELD_ANY(struct entry, data.u64),
};

static void save_set(struct saver *saver, void *file)
{
    save_number(saver, epoll_of(file)->announced);
    save_file_status(saver, file);
}

static void *restore_set(struct restorer *restorer)
{
    struct file *file = NULL;
    restore_try(restorer, epoll_open(restorer->ledger, &file));
    epoll_of(file)->announced = restore_number(restorer, 1);
    return restore_file_status(restorer, file);
}

static void save_entry(struct saver *saver, const struct entry *entry)
{
    save_file(saver, entry->file);
    save_number(saver, entry->node.key);
    save_fields(saver, entry, entry_fields);
    save_number(saver, list_linked(&entry->ready_link));
}

static void save_entries(struct saver *saver, void *file)
{
    struct epoll *epoll = epoll_of(file);
    save_number(saver, epoll->entries.count);
    LIST_FOR_EACH(entry, &epoll->ready, struct entry, ready_link)
        save_entry(saver, entry);
    TREE_FOR_EACH(entry, &epoll->entries, struct entry, node)
        if (!list_linked(&entry->ready_link))
            save_entry(saver, entry);
}

static void restore_entry(struct restorer *restorer, struct epoll *epoll)
{
    struct file *target = restore_file(restorer);
    restore_require(restorer, target->ops->poll);
    struct entry *entry = NULL;
    restore_try(restorer,
                epoll_add_entry(epoll, (int)restore_number(restorer, FD_LIMIT - 1), target, &entry));
    restore_fields(restorer, entry, entry_fields);
    if (restore_number(restorer, 1))
        list_append(&epoll->ready, &entry->ready_link);
}

static void restore_entries(struct restorer *restorer, void *file)
{
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--)
        restore_entry(restorer, epoll_of(file));
}

const struct object_kind epoll_kind = {.tag = "epol",
                                       .family = &file_family,
                                       .save = save_set,
                                       .restore = restore_set,
                                       .save_links = save_entries,
                                       .restore_links = restore_entries};
