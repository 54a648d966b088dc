#include "tests/fuzz/support/sweep.h"

#include "base/panic.h"
#include "base/tree.h"
#include "tests/fuzz/support/mock/wrap.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WATCHED_DESCRIPTORS = 1024 };

struct note {
    struct tree_node node; /* by address */
    void *address;
    size_t mapped; /* 0 for the heap's */
};

void *real_malloc(size_t size) __asm__("__real_malloc");
void real_free(void *memory) __asm__("__real_free");

static bool noting;
static struct tree notes;
static struct pollfd before[WATCHED_DESCRIPTORS];

static void *remember(void *address, size_t mapped)
{
    if (!noting || !address)
        return address;
    struct note *note = real_malloc(sizeof *note);
    ASSERT(note);
    *note = (struct note){.address = address, .mapped = mapped};
    tree_insert(&notes, &note->node, (uintptr_t)address);
    return address;
}

/* False if it was not noted. */
static bool forget(uintptr_t address)
{
    struct note *note = TREE_ENTRY(tree_find(&notes, address), struct note, node);
    if (!note)
        return false;
    tree_remove(&notes, &note->node);
    real_free(note);
    return true;
}

WRAP(void *, malloc, size_t size)
{
    return remember(real_malloc(size), 0);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return remember(real_calloc(count, size), 0);
}

WRAP(void *, realloc, void *memory, size_t size)
{
    uintptr_t old = (uintptr_t)memory;
    void *moved = real_realloc(memory, size);
    return moved && (!old || forget(old)) ? remember(moved, 0) : moved;
}

WRAP(void, free, void *memory)
{
    forget((uintptr_t)memory);
    real_free(memory);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped = real_mmap(address, size, protection, flags, fd, offset);
    return mapped == MAP_FAILED || flags & MAP_FIXED ? mapped : remember(mapped, size);
}

WRAP(int, munmap, void *address, size_t size)
{
    forget((uintptr_t)address);
    return real_munmap(address, size);
}

static void look_at_descriptors(struct pollfd fds[WATCHED_DESCRIPTORS])
{
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        fds[fd] = (struct pollfd){.fd = fd};
    ASSERT(TEMP_FAILURE_RETRY(poll(fds, WATCHED_DESCRIPTORS, 0)) >= 0);
}

void sweep_start(void)
{
    look_at_descriptors(before);
    noting = true;
}

void sweep_cancel(void)
{
    noting = false;
    while (notes.root)
        forget(notes.root->key);
}

void sweep_up(void)
{
    TREE_FOR_EACH(note, &notes, struct note, node) {
        if (note->mapped)
            real_munmap(note->address, note->mapped);
        else
            real_free(note->address);
    }
    sweep_cancel();
    static struct pollfd after[WATCHED_DESCRIPTORS];
    look_at_descriptors(after);
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        if (before[fd].revents & POLLNVAL && !(after[fd].revents & POLLNVAL))
            close(fd);
}
