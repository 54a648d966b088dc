#include "tests/unit/support/snapshots.h"

#include "tests/support/test.h"

#include <sys/mman.h>

struct saver *snapshot_begin(int *fd)
{
    *fd = OK(memfd_create("snapshot", 0));
    struct saver *saver = saver_create(*fd, 0);
    ck_assert_ptr_nonnull(saver);
    return saver;
}

void snapshot_end(struct saver *saver, unsigned open_parts)
{
    char problem[256];
    while (open_parts--)
        saver_end_part(saver);
    ck_assert_msg(saver_finish(saver, problem, sizeof problem) == 0, "%s", problem);
}

int snapshot_read_with(struct restorer *restorer, int fd, const struct object_kind *const *kinds,
                       size_t count)
{
    restorer->fd = fd;
    restorer->kinds = kinds;
    restorer->kind_count = count;
    return restorer_run(restorer, PART_PROCESSES);
}
