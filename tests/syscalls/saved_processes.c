/* What processes and threads keep across a snapshot. */
#include "tests/syscalls/support/interlude.h"
#include "tests/syscalls/support/signalling.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <xmmintrin.h>

enum { VECTOR_BYTES = 32, VECTORS = 16 };

#define EACH_VECTOR(text) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"

struct holder {
    int fd; /* to block on, or -1 to spin */
    atomic_int tid, done;
};

/* The reads come from one site, so that it is patched by the last, which blocks. */
static void *hold_vectors(void *argument)
{
    struct holder *holder = argument;
    unsigned char before[VECTORS * VECTOR_BYTES], after[sizeof before], byte;
    for (size_t i = 0; i < sizeof before; i++)
        before[i] = (unsigned char)(i * 7 + (size_t)gettid());
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    holder->tid = gettid();
    __asm__ volatile(EACH_VECTOR("vmovdqu 32 * \\n(%[before]), %%ymm\\n") //
                     "1: mov $0, %%eax\n syscall\n"
                     "2: cmpl $0, %[done]\n jne 3f\n test %%edi, %%edi\n js 2b\n jmp 1b\n"
                     "3:" EACH_VECTOR("vmovdqu %%ymm\\n, 32 * \\n(%[after])")
                     :
                     : [before] "r"(before), [after] "r"(after), [done] "m"(holder->done), "D"(holder->fd),
                       "S"(&byte), "d"(1)
                     : "rax", "rcx", "r11", "memory", "cc");
    bool same = !memcmp(before, after, sizeof before) && _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP;
    return same ? holder : NULL;
}

TEST(vector_registers_last_in_running_and_blocked_threads)
{
    if (!__builtin_cpu_supports("avx"))
        return;
    struct ends patched = pipe_ends(0), trapped = pipe_ends(0);
    put_text(patched.writer, "more than enough calls to have their site patched");
    struct holder holders[] = {{.fd = trapped.reader}, {.fd = patched.reader}, {.fd = -1}};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        threads[i] = thread_start(hold_vectors, &holders[i]);
        while (!holders[i].tid)
            sched_yield();
        if (holders[i].fd >= 0)
            await_sleep(holders[i].tid);
    }
    interlude();
    for (int i = 0; i < 3; i++)
        holders[i].done = true;
    put_text(patched.writer, ".");
    put_text(trapped.writer, ".");
    for (int i = 0; i < 3; i++)
        ck_assert(join_thread(threads[i]));
}

static void *watch_the_clock(void *done)
{
    for (int64_t last = 0, now; !*(atomic_bool *)done; last = now)
        if ((now = now_on(CLOCK_MONOTONIC)) < last)
            return NULL;
    return done;
}

TEST(a_thread_that_only_reads_the_clock_goes_on)
{
    atomic_bool done = false;
    pthread_t thread = thread_start(watch_the_clock, &done);
    interlude();
    done = true;
    ck_assert(join_thread(thread));
}

TEST(zombies_and_stops_are_still_reported)
{
    pid_t ended = child_exiting(7), stopped = child_pausing(), reaped = child_exiting(0);
    int of_ended = OK((int)syscall(SYS_pidfd_open, ended, 0));
    int of_stopped = OK((int)syscall(SYS_pidfd_open, stopped, 0));
    int of_reaped = OK((int)syscall(SYS_pidfd_open, reaped, 0));
    ASSERT_EXITS(reaped, 0);
    child_await_zombie(ended);
    OK(setpgid(stopped, stopped));
    OK(kill(stopped, SIGSTOP));
    OK(waitid(P_PID, (id_t)stopped, &(siginfo_t){0}, WSTOPPED | WNOWAIT));
    interlude();

    ck_assert(events_of(of_ended) & POLLIN && !(events_of(of_stopped) & POLLIN));
    FAILS(syscall(SYS_pidfd_send_signal, of_reaped, 0, NULL, 0), ESRCH);
    ASSERT_EXITS(ended, 7);
    int status = 0;
    ck_assert_int_eq(waitpid(-stopped, &status, WUNTRACED), stopped);
    ck_assert_int_eq(status, W_STOPCODE(SIGSTOP));
    OK(kill(stopped, SIGTERM));
    struct blocked *waiter = BLOCK_IN(SYS_wait4, stopped, (long)&status, WUNTRACED);
    interlude();

    ck_assert(!has_returned(waiter));
    OK(syscall(SYS_pidfd_send_signal, of_stopped, SIGCONT, NULL, 0));
    ck_assert_int_eq(result_of(waiter), stopped);
    ck_assert_int_eq(status, SIGTERM);
}

static int store_after_interlude(void *place)
{
    interlude();
    *(int *)place = 1;
    return 5;
}

TEST(a_vfork_parent_waits_for_its_one_child)
{
    int stored = 0;
    pid_t child = child_clone(store_after_interlude, CLONE_VM | CLONE_VFORK | SIGCHLD, &stored);
    ck_assert_int_eq(stored, 1);
    ASSERT_EXITS(child, 5);
    FAILS(wait(NULL), ECHILD);
}

static void *outlive_the_leader(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    interlude();
    _exit(9);
}

TEST(a_process_outlives_its_first_thread)
{
    pid_t child = child_fork();
    if (!child) {
        static pthread_t leader;
        leader = pthread_self();
        thread_start(outlive_the_leader, &leader);
        syscall(SYS_exit, 0);
    }
    ASSERT_EXITS(child, 9);
}

TEST(settings_and_signals_last)
{
    static char stack[1 << 16];
    OK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 200}));
    OK(setpriority(PRIO_PROCESS, 0, 19));
    OK(prctl(PR_SET_NAME, "fifteen-letters"));
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    block(SIGRTMIN);
    sigset_t set = only(SIGRTMIN);
    int signals = OK(signalfd(-1, &set, SFD_NONBLOCK));
    OK(raise(SIGUSR1));
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_int = 1};
    OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
    OK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    OK(poll(&(struct pollfd){signals, POLLIN, 0}, 1, -1));
    OK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 2}));
    interlude();

    struct signalfd_siginfo infos[3];
    ck_assert_int_eq(read(signals, infos, sizeof infos), 2 * sizeof *infos);
    ck_assert(infos[0].ssi_code == SI_TIMER && infos[0].ssi_int == 1 && infos[1].ssi_int == 2);
    ck_assert_int_eq(caught.count, 0);
    unblock(SIGUSR1);
    ck_assert(caught.count == 1 && caught.info.si_code == SI_TKILL);
    stack_t found;
    struct rlimit limit;
    char name[16];
    OK(sigaltstack(NULL, &found));
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    OK(prctl(PR_GET_NAME, name));
    ck_assert(found.ss_sp == stack && limit.rlim_cur == 100 && limit.rlim_max == 200);
    ck_assert_str_eq(name, "fifteen-letters");
    ck_assert_int_eq(getpriority(PRIO_PROCESS, 0), 19);
}

TEST(timers_and_cpu_clocks_go_on)
{
    const struct itimerspec often = {{.tv_nsec = 5000000}, {.tv_nsec = 5000000}};
    int ticks = OK(timerfd_create(CLOCK_REALTIME, 0));
    OK(timerfd_settime(ticks, 0, &often, NULL));
    alarm(HOUR);
    while (now_on(CLOCK_THREAD_CPUTIME_ID) < 50000000)
        continue;
    handle(SIGPROF, record, 0);
    OK(setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 30000}, NULL));
    int64_t process = now_on(CLOCK_PROCESS_CPUTIME_ID), thread = now_on(CLOCK_THREAD_CPUTIME_ID);
    interlude();

    ck_assert(now_on(CLOCK_PROCESS_CPUTIME_ID) >= process && now_on(CLOCK_THREAD_CPUTIME_ID) >= thread);
    while (!caught.count)
        continue;
    ck_assert_uint_gt(alarm(0), HOUR / 2);
    for (uint64_t i = 0, count; i < 2; i++)
        ck_assert_int_eq(read(ticks, &count, sizeof count), sizeof count);
}

TEST(segments_stay_attached)
{
    int removed = OK(shmget(IPC_PRIVATE, 5000, 0600)), unattached = OK(shmget(IPC_PRIVATE, 5000, 0600));
    char *writable = OK(shmat(removed, NULL, 0)), *fixed = OK(shmat(removed, NULL, SHM_RDONLY));
    char *briefly = OK(shmat(unattached, NULL, 0));
    writable[0] = briefly[4999] = 'a';
    OK(shmdt(briefly));
    OK(shmctl(removed, IPC_RMID, NULL));
    interlude();

    writable[1] = 'b';
    ck_assert_str_eq(fixed, "ab");
    FAILS(mprotect(fixed, 1, PROT_READ | PROT_WRITE), EACCES);
    struct shmid_ds status;
    OK(shmctl(removed, IPC_STAT, &status));
    ck_assert(status.shm_nattch == 2 && status.shm_segsz == 5000);
    OK(shmdt(writable));
    OK(shmdt(fixed));
    FAILS(shmctl(removed, IPC_STAT, &status), EINVAL);
    ck_assert_int_eq(((char *)OK(shmat(unattached, NULL, 0)))[4999], 'a');
    OK(shmctl(unattached, IPC_RMID, NULL));
}
