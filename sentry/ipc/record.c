#include "sentry/ipc/record.h"

#include "fs/file_record.h"
#include "sentry/ipc/segments.h"
#include "sentry/ipc/semaphores.h"
#include "sentry/tasks/record.h"

#include <limits.h>
#include <sys/shm.h>

static const struct field object_fields[] = {
    FIELD_WITHIN(struct ipc_object, id, 1, INT_MAX), FIELD_ANY(struct ipc_object, permissions.__key),
    FIELD_ANY(struct ipc_object, permissions.uid),   FIELD_ANY(struct ipc_object, permissions.gid),
    FIELD_ANY(struct ipc_object, permissions.cuid),  FIELD_ANY(struct ipc_object, permissions.cgid),
    FIELD_ANY(struct ipc_object, permissions.mode),  FIELD_ANY(struct ipc_object, changed),
};

static void restore_object(struct restorer *restorer, struct ipc_registry *registry,
                           struct ipc_object *object)
{
    restore_fields(restorer, object, object_fields);
    restore_require(restorer, !ipc_find(registry, object->id) &&
                                  !tree_find(&registry->by_key, (uint32_t)object->permissions.__key));
    ipc_insert(registry, object);
}

/* ---- Segments ---- */

static const struct field segment_fields[] = {
    FIELD_WITHIN(struct segment, size, 1, INT64_MAX),
    FIELD_ANY(struct segment, creator),
    FIELD_ANY(struct segment, last_user),
    FIELD_ANY(struct segment, attached),
    FIELD_ANY(struct segment, detached),
};

static void save_segment(struct saver *saver, void *object)
{
    const struct segment *segment = object;
    save_file(saver, segment->file);
    save_fields(saver, segment, segment_fields);
    save_fields(saver, &segment->object, object_fields);
}

static void *restore_segment(struct restorer *restorer)
{
    struct file *file = restore_file(restorer);
    restore_require(restorer, file->ops->map && file_type(file) == S_IFREG && file_readable(file) &&
                                  file_writable(file) && list_empty(&file->watchers));
    struct segment *segment = restore_made(restorer, segment_allocate(restorer->kernel, file, 0));
    restore_fields(restorer, segment, segment_fields);
    restore_object(restorer, &restorer->kernel->segments, &segment->object);
    if (segment->object.permissions.mode & SHM_DEST)
        file_put(file);
    return segment;
}

const struct object_kind segment_kind = {.tag = "shmg", .save = save_segment, .restore = restore_segment};

/* ---- Semaphores ---- */

static const struct field member_fields[] = {
    FIELD_WITHIN(struct semaphore, value, 0, SEMAPHORE_MAX),
    FIELD_ANY(struct semaphore, last_user),
};

static void save_set(struct saver *saver, void *object)
{
    const struct semaphore_set *set = object;
    save_number(saver, set->count);
    save_fields(saver, &set->object, object_fields);
    save_signed(saver, set->operated);
    for (unsigned i = 0; i < set->count; i++)
        save_fields(saver, &set->members[i], member_fields);
    LIST_FOR_EACH(undo, &set->undos, struct semaphore_undo, set_link) {
        save_reference(saver, &process_kind, undo->process);
        for (unsigned i = 0; i < set->count; i++)
            save_signed(saver, undo->adjustments[i]);
    }
    save_reference(saver, &process_kind, NULL);
}

static void *restore_set(struct restorer *restorer)
{
    unsigned count = (unsigned)restore_count(restorer, SEMAPHORES_IN_SET_MAX);
    struct semaphore_set *set = restore_made(restorer, semaphores_allocate(restorer->kernel, count));
    restore_object(restorer, &restorer->kernel->semaphore_sets, &set->object);
    set->operated = restore_signed(restorer, INT64_MIN, INT64_MAX);
    for (unsigned i = 0; i < count; i++)
        restore_fields(restorer, &set->members[i], member_fields);
    for (struct process *process; (process = restore_optional(restorer, &process_kind));) {
        restore_require(restorer, !process->zombie);
        struct semaphore_undo *undo = restore_made(restorer, semaphores_undo_for(process, set));
        for (unsigned i = 0; i < count; i++)
            undo->adjustments[i] = (int16_t)restore_signed(restorer, INT16_MIN, INT16_MAX);
    }
    return set;
}

const struct object_kind semaphores_kind = {.tag = "sems", .save = save_set, .restore = restore_set};

void ipc_save(struct saver *saver, struct kernel *kernel)
{
    TREE_FOR_EACH(segment, &kernel->segments.by_id, struct segment, object.id_node)
        save_object(saver, &segment_kind, segment);
    TREE_FOR_EACH(set, &kernel->semaphore_sets.by_id, struct semaphore_set, object.id_node)
        save_object(saver, &semaphores_kind, set);
}
