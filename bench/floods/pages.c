/* Floods of pages, page tables and mappings. */
#include "floods.h"

#include <sys/shm.h>
#include <sys/wait.h>

#define WRITABLE (PROT_READ | PROT_WRITE)

enum { WORKERS = 8, MAPPING_BYTES = 400, MAPPINGS_EACH = 8192 };

static char *inherited;

static void pages(size_t bytes)
{
    touch(reserve(bytes), bytes, PAGE);
}

static void pages_in_many(size_t bytes)
{
    enum { MANY = 32 };
    in_children(MANY, pages, bytes / MANY);
}

static void touch_inherited(size_t bytes)
{
    touch(inherited, bytes, PAGE);
}

static void copies_after_fork(size_t bytes)
{
    inherited = reserve(bytes / WORKERS);
    touch_inherited(bytes / WORKERS);
    in_children(WORKERS, touch_inherited, bytes / WORKERS);
}

static void shared_pages(size_t bytes)
{
    TIMES(bytes / MIB)
        touch(must_map(MIB, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1), MIB, PAGE);
}

static void private_file_pages(size_t bytes)
{
    int fd = (int)must(open("/bin/sh", O_RDONLY));
    size_t size = (size_t)must(lseek(fd, 0, SEEK_END));
    TIMES(bytes / size)
        touch(must_map(size, WRITABLE, MAP_PRIVATE, fd), size, PAGE);
}

static void fill_through_mapping(int fd, size_t bytes)
{
    must(ftruncate(fd, (off_t)bytes));
    touch(must_map(bytes, WRITABLE, MAP_SHARED, fd), bytes, PAGE);
}

static void memfd_pages(size_t bytes)
{
    fill_through_mapping((int)must(memfd_create("flood", 0)), bytes);
}

static void file_pages(size_t bytes)
{
    fill_through_mapping((int)must(open("flood", O_RDWR | O_CREAT, 0600)), bytes);
}

/* Each page is alone under several levels of the host's index. */
static void scattered_memfd_pages(size_t bytes)
{
    int fd = (int)must(memfd_create("flood", 0));
    must_map(PAGE, WRITABLE, MAP_SHARED, fd);
    TIMES(bytes / PAGE / 2)
        must(pwrite(fd, "x", 1, (off_t)(i << 43)));
}

static void segments(size_t bytes)
{
    TIMES(bytes / MIB) {
        char *start = shmat((int)must(shmget(IPC_PRIVATE, MIB, 0600)), NULL, 0);
        must((long)start);
        touch(start, MIB, PAGE);
        must(shmdt(start));
    }
}

static void page_tables(size_t bytes)
{
    const size_t stride = 2 * MIB;
    const volatile char *start = must_map(bytes / PAGE * stride, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    TIMES(bytes / PAGE)
        (void)start[i * stride];
}

static void split_mappings(size_t count)
{
    char *start = reserve(count * PAGE);
    touch(start, 1, PAGE);
    TIMES(count / 2)
        must(mprotect(start + 2 * i * PAGE, PAGE, PROT_READ));
}

static void idle(size_t bytes)
{
}

static void mappings(size_t bytes)
{
    split_mappings(MAPPINGS_EACH);
    in_children(bytes / MAPPING_BYTES / MAPPINGS_EACH, idle, 0);
}

/* Pages that were moved side by side are one mapping to the guest, and many to the host. */
static void moved_mappings(size_t bytes)
{
    char *row = reserve(MAPPINGS_EACH * PAGE), *source = reserve(2 * PAGE * MAPPINGS_EACH);
    touch(source, 1, PAGE);
    TIMES(MAPPINGS_EACH)
        must((long)mremap(source + 2 * i * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, row + i * PAGE));
    must(munmap(source, 2 * PAGE * MAPPINGS_EACH));
    in_children(bytes / MAPPING_BYTES / MAPPINGS_EACH, idle, 0);
}

/* The host links each mapping to its like in every ancestor, so a line of descent costs its length squared.
 */
static void inherited_mappings(size_t bytes)
{
    enum { COUNT = 512, LINK_BYTES = 64 };
    split_mappings(COUNT);
    for (size_t depth = 1; depth * depth / 2 * COUNT * LINK_BYTES < bytes; depth++) {
        if (must(fork())) {
            wait(NULL);
            _exit(0);
        }
    }
}

/* Not a flood: nothing is touched, so all of it must fit. */
static void reservations(size_t bytes)
{
    TIMES(50) {
        if (mmap(NULL, bytes, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED ||
            mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            _exit(1);
    }
    _exit(0);
}

const struct flood page_floods[] = {
    {"pages", pages},
    {"pages-in-many", pages_in_many},
    {"copies-after-fork", copies_after_fork},
    {"shared-pages", shared_pages},
    {"private-file-pages", private_file_pages},
    {"memfd-pages", memfd_pages},
    {"file-pages", file_pages},
    {"scattered-memfd-pages", scattered_memfd_pages},
    {"segments", segments},
    {"page-tables", page_tables},
    {"mappings", mappings},
    {"moved-mappings", moved_mappings},
    {"inherited-mappings", inherited_mappings},
    {"reservations", reservations},
    {0},
};
