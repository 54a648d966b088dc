/* A job's streams in a snapshot. Their own record has only what outlasts the job; the job's links have the
 * rest. */
#include "sentry/jobs/record.h"

#include "fs/terminal/record.h"
#include "sentry/jobs/streams/state.h"

#include <fcntl.h>

static void save_streams(struct saver *saver, void *object)
{
    const struct standard_streams *all = object;
    for (size_t i = 0; i < COUNT_OF(all->inodes); i++)
        save_number(saver, all->inodes[i]);
}

static void *restore_streams(struct restorer *restorer)
{
    struct standard_streams *all = restore_made(restorer, streams_allocate(restorer->kernel));
    for (size_t i = 0; i < COUNT_OF(all->inodes); i++)
        all->inodes[i] = restore_number(restorer, UINT64_MAX);
    return all;
}

static void release_streams(void *object)
{
    streams_put(object);
}

const struct object_kind streams_kind = {
    .tag = "strs", .save = save_streams, .restore = restore_streams, .release = release_streams};

static void save_stream_file(struct saver *saver, void *object)
{
    const struct stream_file *stream = CONTAINER_OF(object, struct stream_file, file);
    save_reference(saver, &streams_kind, stream->all);
    save_number(saver, stream->kind);
    save_file_status(saver, &stream->file);
}

static void *restore_stream_file(struct restorer *restorer)
{
    struct standard_streams *all = restore_reference(restorer, &streams_kind);
    enum stream_record_kind kind = (enum stream_record_kind)restore_number(restorer, STREAM_STDERR);
    return restore_file_status(restorer, restore_made(restorer, stream_open(all, kind)));
}

const struct object_kind stream_file_kind = {
    .tag = "strf", .family = &file_family, .save = save_stream_file, .restore = restore_stream_file};

static const struct field fields[] = {
    FIELD_ANY(struct standard_streams, allowed),        FIELD_ANY(struct standard_streams, dropped),
    FIELD_ANY(struct standard_streams, input_wanted),   FIELD_ANY(struct standard_streams, input_ended),
    FIELD_ANY(struct standard_streams, on_console),     FIELD_ANY(struct standard_streams, changed),
    FIELD_BYTES(struct standard_streams, change.modes),
};

static void save_backlog(struct saver *saver, const struct standard_streams *all)
{
    struct stream_cursor cursor = {all->outgoing, all->pending};
    struct stream_record record;
    for (const char *data; (data = stream_next_record(&cursor, &record));) {
        save_number(saver, record.kind);
        save_bytes(saver, data, record.size);
    }
    save_number(saver, 0);
}

static void restore_backlog(struct restorer *restorer, struct standard_streams *all)
{
    for (uint32_t kind; (kind = (uint32_t)restore_number(restorer, STREAM_TERMINAL));) {
        size_t size;
        const void *data = restore_bytes(restorer, STREAM_MESSAGE_MAX - HEADER_BYTES, &size);
        restore_require(restorer, size && all->pending + HEADER_BYTES + size <= STREAM_WINDOW);
        struct stream_record record = {kind, (uint32_t)size};
        memcpy(mempcpy(all->outgoing + all->pending, &record, HEADER_BYTES), data, size);
        all->pending += HEADER_BYTES + size;
    }
}

void save_job_streams(struct saver *saver, const struct job *job)
{
    struct standard_streams *all = job->streams;
    save_reference(saver, &streams_kind, all);
    save_fields(saver, all, fields);
    save_bytes(saver, all->input ? all->input + all->input_start : "", all->input_end - all->input_start);
    save_backlog(saver, all);
    save_terminal(saver, all->master ? NULL : all->terminal);
    save_file(saver, all->master);
}

void restore_job_streams(struct restorer *restorer, struct job *job)
{
    struct standard_streams *all = restore_reference(restorer, &streams_kind);
    restore_require(restorer, !all->job);
    restore_try(restorer, streams_give(all, job));
    restore_fields(restorer, all, fields);
    const void *input = restore_bytes(restorer, STREAM_MESSAGE_MAX, &all->input_end);
    memcpy(all->input, input, all->input_end);
    restore_backlog(restorer, all);

    all->terminal = restore_console(restorer, &all->console);
    restore_require(restorer, !all->terminal == !all->on_console);
    struct file *master = restore_optional_file(restorer);
    if (!master)
        return;
    restore_require(restorer, !all->terminal && terminal_of_master(master) && master->flags & O_NONBLOCK &&
                                  (master->flags & O_ACCMODE) == O_RDWR);
    pty_hold(all, file_get(master));
    pty_pump_soon(all);
}
