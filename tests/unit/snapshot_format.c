/* The container and the object graph, with a kind of the test's own. */
#include "tests/support/test.h"
#include "tests/unit/support/snapshots.h"

#include <string.h>
#include <unistd.h>

enum { NODES = 3000, DATA_BYTES = 3 * SNAPSHOT_BLOCK_BYTES + 5 };

struct node {
    int8_t small;
    bool flag;
    int64_t wide;
    uint32_t place;
    struct node *next;
};

static const struct field fields[] = {FIELD_ANY(struct node, small), FIELD_ANY(struct node, flag),
                                      FIELD_ANY(struct node, wide),
                                      FIELD_WITHIN(struct node, place, 0, NODES - 1)};

static const struct object_kind node_kind;
static struct node before[NODES], after[NODES];
static char data[DATA_BYTES];
static unsigned released;

static void save(struct saver *saver, void *node)
{
    save_fields(saver, node, fields);
}

static void *restore(struct restorer *restorer)
{
    struct node node = {0};
    restore_fields(restorer, &node, fields);
    after[node.place] = node;
    return &after[node.place];
}

static void save_links(struct saver *saver, void *node)
{
    save_reference(saver, &node_kind, ((struct node *)node)->next);
}

static void restore_links(struct restorer *restorer, void *node)
{
    ((struct node *)node)->next = restore_reference(restorer, &node_kind);
}

static void release(void *node)
{
    released++;
}

static const struct object_kind node_kind = {"node",     NULL,          save, restore,
                                             save_links, restore_links, NULL, release};

static int save_ring(void)
{
    for (int i = 0; i < NODES; i++)
        before[i] = (struct node){(int8_t)-i, i % 2, INT64_MIN + i, (uint32_t)i, &before[(i + 1) % NODES]};
    memset(data, 'd', sizeof data);
    int fd;
    struct saver *saver = snapshot_begin(&fd);
    ck_assert_uint_eq(save_pages(saver, data, sizeof data), PAGE_BYTES);
    save_object(saver, &node_kind, before);
    snapshot_end(saver, 2);
    return fd;
}

static void flip(int fd, off_t offset)
{
    char byte;
    OK(pread(fd, &byte, 1, offset));
    OK(pwrite(fd, &(char){(char)(byte ^ 1)}, 1, offset));
}

TEST(a_long_cycle_comes_back_whole)
{
    ck_assert_int_eq(snapshot_read(&(struct restorer){0}, save_ring(), &node_kind), 0);
    ck_assert_uint_eq(released, NODES);
    for (int i = 0; i < NODES; i++)
        if (after[i].small != before[i].small || after[i].flag != before[i].flag ||
            after[i].wide != before[i].wide || after[i].next != &after[(i + 1) % NODES])
            ck_abort_msg("node %d differs", i);
}
END_TEST

TEST(a_field_out_of_range_is_damage)
{
    int fd;
    struct saver *saver = snapshot_begin(&fd);
    save_object(saver, &node_kind, &(struct node){.place = NODES});
    snapshot_end(saver, 2);
    struct restorer restorer = {0};
    ck_assert_int_eq(snapshot_read(&restorer, fd, &node_kind), RESTORE_DAMAGED);
    ck_assert_ptr_nonnull(strstr(restorer.problem, "node"));
}
END_TEST

TEST(verifying_finds_any_changed_byte_and_restoring_any_outside_the_pages)
{
    int fd = save_ring();
    int64_t damaged = 0;
    const char *problem = NULL;
    ck_assert_int_eq(snapshot_verify(fd, &damaged, &problem), 0);
    const off_t end = lseek(fd, 0, SEEK_END), pages_end = PAGE_BYTES + PAGE_UP(DATA_BYTES);
    const off_t records = pages_end + 4 * sizeof(uint64_t);
    for (off_t offset = 0; offset < end; offset += offset < 24 || offset > end - 2000 ? 7 : 1999) {
        flip(fd, offset);
        ck_assert_int_lt(snapshot_verify(fd, &damaged, &problem), 0);
        if (offset >= (off_t)sizeof(struct snapshot_header) && offset < pages_end)
            ck_assert_int_eq(damaged, offset - offset % SNAPSHOT_BLOCK_BYTES);
        else if (offset < pages_end || offset >= records)
            ck_assert_int_eq(snapshot_read(&(struct restorer){0}, fd, &node_kind), RESTORE_DAMAGED);
        flip(fd, offset);
    }
}
END_TEST

TEST(a_file_cut_anywhere_is_refused)
{
    int fd = save_ring();
    for (off_t end = lseek(fd, 0, SEEK_END) - 1; end >= 0; end = end ? end * 9 / 10 : -1) {
        OK(ftruncate(fd, end));
        struct restorer restorer = {0};
        ck_assert_int_eq(snapshot_read(&restorer, fd, &node_kind), RESTORE_DAMAGED);
        ck_assert_ptr_nonnull(strstr(restorer.problem, "cut short"));
    }
}
END_TEST
