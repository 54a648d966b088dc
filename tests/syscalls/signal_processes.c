/* Signals between processes and threads: deaths, stops, SIGCHLD, and calls that are cut short. */
#include "tests/syscalls/support/signalling.h"

#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>

static int ends[2];

static void end_child(pid_t child)
{
    OK(kill(child, SIGKILL));
    ck_assert_int_eq(await_child(child), SIGKILL);
}

static void say_ready(void)
{
    if (write(ends[1], "", 1) != 1)
        _exit(1);
}

static pid_t start_ready_child(void (*run)(void))
{
    char byte;
    OK(pipe(ends));
    pid_t child = start_child(run);
    ck_assert_int_eq(read(ends[0], &byte, 1), 1);
    return child;
}

static void *spinning_thread(void *unused)
{
    say_ready();
    spin_for_ever();
    return NULL;
}

static void spin_and_sleep(void)
{
    start_thread(spinning_thread, NULL);
    pause_for_ever();
}

TEST(a_fatal_signal_ends_running_and_sleeping_threads)
{
    pid_t child = start_ready_child(spin_and_sleep);
    OK(kill(child, SIGCHLD));
    OK(kill(child, SIGWINCH));
    OK(kill(child, SIGUSR1));
    siginfo_t info;
    OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
    OK(kill(child, SIGKILL));
    ck_assert_int_eq(await_child(child), SIGUSR1);
    FAILS(kill(child, 0), ESRCH);
}

TEST(a_group_signal_reaches_every_member)
{
    pid_t first = start_child(pause_for_ever);
    pid_t second = start_child(pause_for_ever);
    OK(setpgid(first, first));
    OK(setpgid(second, first));
    OK(kill(-first, SIGUSR2));
    ck_assert_int_eq(await_child(first), SIGUSR2);
    ck_assert_int_eq(await_child(second), SIGUSR2);
}

static void assert_child_signal(pid_t child, int code, int status)
{
    siginfo_t info = take(SIGCHLD);
    ck_assert_int_eq(info.si_pid, child);
    ck_assert_int_eq(info.si_code, code);
    ck_assert_int_eq(info.si_status, status);
}

TEST(the_parent_hears_of_a_stop_a_continue_and_a_death)
{
    block(SIGCHLD);
    pid_t child = start_ready_child(spin_and_sleep);
    OK(kill(child, SIGSTOP));
    assert_child_signal(child, CLD_STOPPED, SIGSTOP);
    OK(kill(child, SIGCONT));
    assert_child_signal(child, CLD_CONTINUED, SIGCONT);
    end_child(child);
    assert_child_signal(child, CLD_KILLED, SIGKILL);
}

TEST(a_stopped_process_holds_its_signals_until_it_continues)
{
    handle(SIGCHLD, record, SA_NOCLDSTOP | SA_RESTART);
    pid_t child = start_child(pause_for_ever);
    OK(kill(child, SIGSTOP));
    ck_assert(WIFSTOPPED(await_child(child)));
    OK(kill(child, SIGUSR1));
    ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
    ck_assert_int_eq(caught.count, 0);
    OK(kill(child, SIGCONT));
    ck_assert_int_eq(await_child(child), SIGUSR1);
}

TEST(stop_and_continue_cancel_each_other)
{
    block(SIGTSTP);
    block(SIGCONT);
    raise(SIGTSTP);
    OK(kill(getpid(), SIGCONT));
    ck_assert(!is_pending(SIGTSTP) && is_pending(SIGCONT));
    raise(SIGTSTP);
    ck_assert(is_pending(SIGTSTP) && !is_pending(SIGCONT));
}

static void suspend(void)
{
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
}

static void suspend_in_own_group(void)
{
    setpgid(0, 0);
    suspend();
}

static void suspend_in_own_session(void)
{
    setsid();
    suspend();
}

TEST(the_terminals_stop_signal_spares_an_orphaned_group)
{
    ck_assert_int_eq(await_child(start_child(suspend_in_own_session)), 0);
    pid_t child = start_child(suspend_in_own_group);
    ck_assert_int_eq(await_child(child), W_STOPCODE(SIGTSTP));
    end_child(child);
}

static void do_nothing(void)
{
}

TEST(children_are_reaped_for_a_parent_that_asks)
{
    signal(SIGCHLD, SIG_IGN);
    start_child(do_nothing);
    FAILS(wait(NULL), ECHILD);
    block(SIGCHLD);
    handle(SIGCHLD, record, SA_NOCLDWAIT);
    pid_t child = start_child(do_nothing);
    FAILS(wait(NULL), ECHILD);
    assert_child_signal(child, CLD_EXITED, 0);
}

static void check_inheritance(void)
{
    bool clean = is_blocked(SIGUSR1) && !is_pending(SIGUSR1) && alarm(0) == 0;
    raise(SIGUSR2);
    _exit(clean && caught.count == 1 ? 0 : 1);
}

TEST(a_child_inherits_actions_and_mask_but_nothing_pending)
{
    handle(SIGUSR2, record, 0);
    block(SIGUSR1);
    raise(SIGUSR1);
    alarm(HOUR);
    ck_assert_int_eq(await_child(start_child(check_inheritance)), 0);
}

static void write_on_third_tick(int number, siginfo_t *info, void *context)
{
    if (++caught.count == 3)
        say_ready();
}

TEST(a_read_restarts_only_when_the_handler_asks)
{
    char byte;
    OK(pipe(ends));
    start_ticking(write_on_third_tick, SA_RESTART);
    ck_assert_int_eq(read(ends[0], &byte, 1), 1);
    start_ticking(record, 0);
    FAILS(read(ends[0], &byte, 1), EINTR);
    stop_ticking();
}

TEST(timed_waits_never_restart_after_a_handler)
{
    struct timespec hour = {HOUR, 0};
    struct timespec left = {0};
    sigset_t set = only(SIGUSR1);
    int word = 0;
    start_ticking(record, SA_RESTART);
    FAILS(pause(), EINTR);
    FAILS(poll(NULL, 0, -1), EINTR);
    FAILS(sigtimedwait(&set, NULL, &hour), EINTR);
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &hour), EINTR);
    FAILS(nanosleep(&hour, &left), EINTR);
    stop_ticking();
    ck_assert(left.tv_sec > HOUR - 100 && left.tv_sec <= HOUR);
}

static void sleep_briefly(void)
{
    _exit(nanosleep(&(struct timespec){0, 50000000}, NULL) ? 1 : 0);
}

/* Were each stop to start the sleep afresh, it would all but never end. */
TEST(a_sleep_keeps_its_deadline_across_stops)
{
    pid_t child = start_child(sleep_briefly);
    int status;
    do {
        OK(kill(child, SIGCONT));
        usleep(2000);
        OK(kill(child, SIGSTOP));
        status = await_child(child);
    } while (WIFSTOPPED(status));
    ck_assert_int_eq(status, 0);
}

static void *wait_for_handler(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigsuspend(&none);
    return (void *)(intptr_t)gettid();
}

TEST(a_shared_signal_goes_to_a_thread_that_does_not_block_it)
{
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    pthread_t thread = start_thread(wait_for_handler, NULL);
    OK(kill(getpid(), SIGUSR1));
    intptr_t tid = join_thread(thread);
    ck_assert_int_eq(caught.thread, tid);
}

static sem_t started;

static void *signal_and_keep_calling(void *unused)
{
    sem_wait(&started);
    kill(getpid(), SIGUSR1);
    while (!caught.count)
        syscall(SYS_getppid);
    return NULL;
}

TEST(a_shared_signal_prefers_the_first_thread)
{
    handle(SIGUSR1, record, 0);
    sem_init(&started, 0, 0);
    pthread_t thread = start_thread(signal_and_keep_calling, NULL);
    sem_post(&started);
    join_thread(thread);
    ck_assert_int_eq(caught.thread, getpid());
}

static void *take_signal(void *unused)
{
    return (void *)(intptr_t)take(SIGUSR1).si_pid;
}

TEST(a_thread_can_wait_for_a_signal_that_all_block)
{
    block(SIGUSR1);
    pthread_t thread = start_thread(take_signal, NULL);
    OK(kill(getpid(), SIGUSR1));
    ck_assert_int_eq(join_thread(thread), getpid());
}
