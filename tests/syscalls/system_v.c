/* System V shared memory and semaphores. Each test removes what it makes. */
#include "tests/syscalls/support/children.h"

#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum { PAGE = 4096 };

static struct shmid_ds segment_status(int id)
{
    struct shmid_ds status;
    OK(shmctl(id, IPC_STAT, &status));
    return status;
}

static int operate(int id, int member, int change, int flags)
{
    return semop(id, &(struct sembuf){member, change, flags}, 1);
}

static void await_sleeper(int id, int member, int command)
{
    while (!OK(semctl(id, member, command)))
        usleep(200);
}

TEST(a_key_finds_its_segment_until_that_is_removed)
{
    key_t key = OK(ftok(".", 1));
    FAILS(shmget(key, 1, 0), ENOENT);
    FAILS(shmget(key, 0, IPC_CREAT), EINVAL);
    int id = OK(shmget(key, 100, IPC_CREAT | 0400));
    ck_assert_int_eq(shmget(key, 0, 0), id);
    FAILS(shmget(key, 100, IPC_CREAT | IPC_EXCL), EEXIST);
    FAILS(shmget(key, 101, 0), EINVAL);
    FAILS(shmget(key, 100, 0600), EACCES);
    FAILS(shmat(id, NULL, 0), EACCES);
    struct shmid_ds status = segment_status(id);
    ck_assert(status.shm_segsz == 100 && status.shm_cpid == getpid() && status.shm_perm.__key == key);
    status.shm_perm.mode = 0600;
    OK(shmctl(id, IPC_SET, &status));
    ck_assert_int_eq(shmget(key, 100, 0600), id);
    OK(shmctl(id, IPC_RMID, NULL));
    FAILS(shmget(key, 0, 0), ENOENT);
    FAILS(shmat(id, NULL, 0), EINVAL);
}

TEST(a_removed_segment_lasts_until_its_last_detachment)
{
    int id = OK(shmget(IPC_PRIVATE, 3 * PAGE, 0600));
    char *writer = OK(shmat(id, NULL, 0));
    OK(shmctl(id, IPC_RMID, NULL));
    OK(shmctl(id, IPC_RMID, NULL));
    char *reader = OK(shmat(id, NULL, SHM_RDONLY));
    FAILS(mprotect(reader, PAGE, PROT_WRITE), EACCES);
    FAILS(shmat(id, reader, 0), EINVAL);
    pid_t child = child_fork();
    if (!child) {
        writer[PAGE] = (char)segment_status(id).shm_nattch;
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(reader[PAGE], 4);
    ck_assert(segment_status(id).shm_perm.mode & SHM_DEST);

    OK(munmap(writer + PAGE, PAGE));
    FAILS(shmdt(writer + 1), EINVAL);
    OK(shmdt(writer));
    FAILS(shmdt(writer), EINVAL);
    ck_assert_int_eq(segment_status(id).shm_nattch, 1);
    OK(shmdt(reader));
    FAILS(shmctl(id, IPC_RMID, NULL), EINVAL);
}

TEST(semaphore_operations_apply_together_or_not_at_all)
{
    FAILS(semget(IPC_PRIVATE, 0, 0600), EINVAL);
    int id = OK(semget(IPC_PRIVATE, 2, 0600));
    unsigned short values[] = {1, 0};
    OK(semctl(id, 0, SETALL, values));
    struct sembuf both[] = {{0, -1, 0}, {1, -1, 0}};
    FAILS(semtimedop(id, both, 2, &(struct timespec){0, 1}), EAGAIN);
    ck_assert_int_eq(semctl(id, 0, GETVAL), 1);
    FAILS(operate(id, 0, 0, IPC_NOWAIT), EAGAIN);
    FAILS(operate(id, 0, 32767, 0), ERANGE);
    FAILS(operate(id, 2, 1, 0), EFBIG);
    FAILS(semop(id, both, 100000), E2BIG);
    FAILS(semop(id, UNMAPPED, 1), EFAULT);
    FAILS(semctl(id, -1, GETVAL), EINVAL);
    FAILS(semctl(id, 0, SETVAL, -1), ERANGE);
    OK(semctl(id, 1, SETVAL, 3));
    OK(semop(id, both, 2));
    OK(semctl(id, 0, GETALL, values));
    ck_assert(values[0] == 0 && values[1] == 2 && semctl(id, 1, GETPID) == getpid());
    struct semid_ds status;
    OK(semctl(id, 0, IPC_STAT, &status));
    ck_assert(status.sem_nsems == 2 && status.sem_otime);
    OK(semctl(id, 0, IPC_RMID));
}

TEST(a_sleeper_sees_a_passing_zero_and_then_the_removal)
{
    int id = OK(semget(IPC_PRIVATE, 2, 0600));
    OK(operate(id, 0, 1, 0));
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(operate(id, 0, 0, 0) == 0);
        CHILD_CHECK(operate(id, 1, -1, SEM_UNDO) == -1 && errno == EIDRM);
        _exit(0);
    }
    await_sleeper(id, 0, GETZCNT);
    OK(operate(id, 0, -1, 0));
    OK(operate(id, 0, 1, 0));
    await_sleeper(id, 1, GETNCNT);
    OK(semctl(id, 0, IPC_RMID));
    ASSERT_EXITS(child, 0);
}

TEST(a_killed_process_gives_back_what_it_took_with_undo)
{
    int id = OK(semget(IPC_PRIVATE, 2, 0600));
    OK(semctl(id, 0, SETVAL, 5));
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(operate(id, 0, -2, SEM_UNDO) == 0 && operate(id, 0, -1, 0) == 0);
        _exit(operate(id, 1, -1, 0));
    }
    await_sleeper(id, 1, GETNCNT);
    child_end(child);
    ck_assert_int_eq(semctl(id, 0, GETVAL), 4);
    ck_assert_int_eq(semctl(id, 1, GETNCNT), 0);
    OK(semctl(id, 0, IPC_RMID));
}
