#include "tests/syscalls/support/paths.h"

#include <sys/mman.h>

static int sealed(int seals)
{
    int fd = OK(memfd_create("test", MFD_ALLOW_SEALING));
    ck_assert_int_eq(write(fd, "text", 4), 4);
    OK(fcntl(fd, F_ADD_SEALS, seals));
    return fd;
}

static void *map_shared(int fd, int protection)
{
    return mmap(NULL, FILE_PAGE, protection, MAP_SHARED, fd, 0);
}

TEST(a_memfd_is_a_file_with_no_name)
{
    int fd = OK(memfd_create("a/b", MFD_CLOEXEC));
    ck_assert_int_eq(write(fd, "text", 4), 4);
    ck_assert_str_eq(target_of(descriptor_link(fd)), "/memfd:a/b (deleted)");
    ck_assert_str_eq(text_at(descriptor_link(fd)), "text");
    ck_assert_int_eq(status_of(fd).st_nlink, 0);
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(fcntl(fd, F_GET_SEALS), F_SEAL_SEAL);
    FAILS(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW), EPERM);
    FAILS(linkat(AT_FDCWD, descriptor_link(fd), AT_FDCWD, "file", AT_SYMLINK_FOLLOW), EXDEV);
}
END_TEST

TEST(memfd_create_checks_its_arguments)
{
    char name[256] = {0};
    memset(name, 'n', 249);
    OK(memfd_create(name, 0));
    name[249] = 'n';
    FAILS(memfd_create(name, 0), EINVAL);
    FAILS(memfd_create("test", 1 << 10), EINVAL);
    FAILS(syscall(SYS_memfd_create, 8, 0), EFAULT);
    FAILS(fcntl(sealed(0), F_ADD_SEALS, 1 << 20), EINVAL);
}
END_TEST

TEST(size_seals_each_stop_one_direction)
{
    int fd = sealed(F_SEAL_GROW);
    FAILS(write(fd, "x", 1), EPERM);
    FAILS(ftruncate(fd, 5), EPERM);
    FAILS(fallocate(fd, 0, 0, 5), EPERM);
    ck_assert_int_eq(pwrite(fd, "x", 1, 0), 1);
    OK(ftruncate(fd, 1));

    fd = sealed(F_SEAL_SHRINK);
    FAILS(ftruncate(fd, 3), EPERM);
    FAILS(open(descriptor_link(fd), O_RDWR | O_TRUNC), EPERM);
    OK(ftruncate(fd, 5));
}
END_TEST

TEST(the_write_seal_waits_for_writable_mappings_to_go)
{
    int fd = sealed(0);
    char *page = OK(map_shared(fd, PROT_READ | PROT_WRITE));
    FAILS(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
    OK(munmap(page, FILE_PAGE));
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
    FAILS(pwrite(fd, "x", 1, 0), EPERM);
    FAILS(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1), EPERM);
    FAILS(map_shared(fd, PROT_READ | PROT_WRITE), EPERM);
    OK(mmap(NULL, FILE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
}
END_TEST

TEST(the_future_write_seal_spares_old_mappings)
{
    int fd = sealed(0);
    char *old = OK(map_shared(fd, PROT_READ | PROT_WRITE));
    OK(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE));
    char *fresh = OK(map_shared(fd, PROT_READ));
    FAILS(mprotect(fresh, FILE_PAGE, PROT_READ | PROT_WRITE), EACCES);
    FAILS(pwrite(fd, "x", 1, 0), EPERM);
    old[0] = 'n';
    ck_assert_str_eq(fresh, "next");
}
END_TEST
