#include "fs/file_record.h"
#include "fs/locks/state.h"

#include <fcntl.h>

static const struct field fields[] = {
    FIELD_WITHIN(struct lock, type, F_RDLCK, F_WRLCK),
    FIELD_WITHIN(struct lock, start, 0, INT64_MAX),
    FIELD_WITHIN(struct lock, end, 1, LOCK_NO_END),
    FIELD_WITHIN(struct lock, pid, LOCK_NO_PID, INT32_MAX),
};

void save_locks(struct saver *saver, const struct lock_owner *owner)
{
    save_number(saver, owner->holdings.count);
    TREE_FOR_EACH(holding, &owner->holdings, struct holding, node) {
        save_number(saver, holding->node.key);
        save_number(saver, holding->records.count);
        TREE_FOR_EACH(record, &holding->records, struct record, in_holding)
            save_fields(saver, &record->lock, fields);
    }
}

static void restore_lock(struct restorer *restorer, struct lock_owner *owner, uint64_t key)
{
    struct lock lock = {0};
    restore_fields(restorer, &lock, fields);
    restore_require(restorer, lock.start < lock.end);
    int result = lock_set_by_key(restorer->fs, key, owner, lock, NULL);
    restore_try(restorer, result == -ENOLCK ? -ENOMEM : result ? -EINVAL : 0);
}

void restore_locks(struct restorer *restorer, struct lock_owner *owner)
{
    for (size_t files = restore_count(restorer, SIZE_MAX); files; files--) {
        uint64_t key = restore_number(restorer, UINT64_MAX);
        for (size_t locks = restore_count(restorer, SIZE_MAX); locks; locks--)
            restore_lock(restorer, owner, key);
    }
}
