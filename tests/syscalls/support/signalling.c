#include "tests/syscalls/support/signalling.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { BILLION = 1000000000 };

struct caught caught;

void record(int number, siginfo_t *info, void *context)
{
    caught.info = *info;
    caught.thread = gettid();
    caught.count++;
}

void handle(int number, signal_handler *handler, int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    OK(sigaction(number, &action, NULL));
}

sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void block(int number)
{
    sigset_t set = only(number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void unblock(int number)
{
    sigset_t set = only(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

bool is_blocked(int number)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

bool is_pending(int number)
{
    sigset_t set;
    OK(sigpending(&set));
    return sigismember(&set, number);
}

siginfo_t take(int number)
{
    sigset_t set = only(number);
    siginfo_t info;
    ck_assert_int_eq(sigwaitinfo(&set, &info), number);
    return info;
}

void start_ticking(signal_handler *handler, int flags)
{
    handle(SIGALRM, handler, flags);
    struct itimerval period = {{0, 5000}, {0, 5000}};
    OK(setitimer(ITIMER_REAL, &period, NULL));
}

void stop_ticking(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

pid_t start_child(void (*run)(void))
{
    pid_t child = OK(fork());
    if (child)
        return child;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    run();
    _exit(0);
}

int await_child(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
    return status;
}

void assert_dies_of(void (*run)(void), int number)
{
    int status = await_child(start_child(run));
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == number, "status %#x", status);
}

void pause_for_ever(void)
{
    for (;;)
        pause();
}

void spin_for_ever(void)
{
    for (volatile bool spinning = true; spinning;)
        continue;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

intptr_t join_thread(pthread_t thread)
{
    void *result;
    ck_assert_int_eq(pthread_join(thread, &result), 0);
    return (intptr_t)result;
}

int64_t now_on(clockid_t clock)
{
    struct timespec time;
    OK(syscall(SYS_clock_gettime, clock, &time));
    return time.tv_sec * BILLION + time.tv_nsec;
}

struct timespec time_after(clockid_t clock, int64_t nanoseconds)
{
    int64_t time = now_on(clock) + nanoseconds;
    return (struct timespec){time / BILLION, time % BILLION};
}

void *shared_page(void)
{
    return OK(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}
