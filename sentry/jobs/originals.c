#include "sentry/jobs/originals.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t hash_path(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

static int hash_contents(const struct surveyed *entry, uint64_t *hash)
{
    struct visit *visit = entry->job->visit;
    *hash = 0;
    for (int64_t position = 0; position < entry->stat.st_size;) {
        struct io io = io_local(&visit->caller, visit->message.body, CONTROL_BODY_MAX);
        long size = TRY(file_read(entry->file, &io, &position));
        if (!size)
            return 0;
        *hash = XXH3_64bits_withSeed(visit->message.body, (size_t)size, *hash);
        TRY(caller_yield(&visit->caller));
    }
    return 0;
}

/* A file that is mostly holes may be of any size, and takes no memory. */
static bool worth_hashing(const struct surveyed *entry)
{
    return S_ISREG(entry->stat.st_mode) && (uint64_t)entry->stat.st_size <= entry->job->config.limits.files &&
           (uint64_t)entry->stat.st_size <= entry->job->kernel->ledger.limit;
}

static int record(void *state, const struct surveyed *entry)
{
    uint64_t contents = 0;
    if (!entry->file)
        return 0;
    if (worth_hashing(entry))
        TRY(hash_contents(entry, &contents));
    struct original *original = ledger_alloc(&entry->job->kernel->ledger, sizeof *original);
    if (!original)
        return -ENOMEM;
    *original = (struct original){.inode = entry->stat.st_ino,
                                  .contents = contents,
                                  .size = entry->stat.st_size,
                                  .mode = entry->stat.st_mode,
                                  .modified = from_timespec(entry->stat.st_mtim)};
    tree_insert(&entry->job->originals, &original->node, hash_path(entry->path));
    return 0;
}

int originals_survey(struct job *job)
{
    TRY(survey(job, record, NULL));
    job->collects = true;
    return 0;
}

bool originals_unchanged(const struct surveyed *entry)
{
    const struct stat *stat = &entry->stat;
    const struct original *original =
        TREE_ENTRY(tree_find(&entry->job->originals, hash_path(entry->path)), struct original, node);
    if (!original || stat->st_ino != original->inode)
        return false;
    if (!S_ISREG(stat->st_mode))
        return true;
    if (stat->st_mode != original->mode || stat->st_size != original->size ||
        from_timespec(stat->st_mtim) != original->modified)
        return false;
    uint64_t contents;
    return !original->contents || (hash_contents(entry, &contents) == 0 && contents == original->contents);
}

void originals_clear(struct job *job)
{
    job->collects = false;
    TREE_FOR_EACH(original, &job->originals, struct original, node) {
        tree_remove(&job->originals, &original->node);
        ledger_free(&job->kernel->ledger, original);
    }
}
