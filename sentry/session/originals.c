#include "sentry/session/originals.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The caller chooses these names, not the guest, so their hashes need no secret. */
struct original {
    struct tree_node node; /* by the hash of the path */
    uint64_t inode, contents;
    int64_t size;
    mode_t mode;
    struct timespec modified;
};

static uint64_t hash_path(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

static int hash_contents(struct session *session, struct file *file, uint64_t *hash)
{
    char *buffer = session->scratch;
    *hash = 0;
    for (int64_t position = 0;;) {
        struct io io = io_local(&session->caller, buffer, CONTROL_BODY_MAX);
        long size = TRY(file_read(file, &io, &position));
        if (!size)
            return 0;
        *hash = XXH3_64bits_withSeed(buffer, (size_t)size, *hash);
    }
}

int originals_record(struct session *session, const char *path, struct file *file)
{
    struct stat stat;
    uint64_t contents = 0;
    TRY(file_stat(file, &stat));
    if (S_ISREG(stat.st_mode))
        TRY(hash_contents(session, file, &contents));

    struct original *original = ledger_alloc(&session->kernel->ledger, sizeof *original);
    if (!original)
        return -ENOMEM;
    *original = (struct original){.inode = stat.st_ino,
                                  .contents = contents,
                                  .size = stat.st_size,
                                  .mode = stat.st_mode,
                                  .modified = stat.st_mtim};
    tree_insert(&session->originals, &original->node, hash_path(path));
    return 0;
}

bool originals_unchanged(struct session *session, const char *path, struct file *file)
{
    struct original *original =
        TREE_ENTRY(tree_find(&session->originals, hash_path(path)), struct original, node);
    struct stat stat;
    if (!original || file_stat(file, &stat) < 0 || stat.st_ino != original->inode)
        return false;
    if (!S_ISREG(stat.st_mode))
        return true;
    uint64_t contents;
    return stat.st_mode == original->mode && stat.st_size == original->size &&
           from_timespec(stat.st_mtim) == from_timespec(original->modified) &&
           hash_contents(session, file, &contents) == 0 && contents == original->contents;
}

void originals_clear(struct session *session)
{
    TREE_FOR_EACH(original, &session->originals, struct original, node) {
        tree_remove(&session->originals, &original->node);
        ledger_free(&session->kernel->ledger, original);
    }
}
