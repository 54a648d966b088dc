#include "tests/syscalls/support/descriptors.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

/* Valid to the end of the enclosing block. */
#define TEXT(...) print_into((char[PATH_MAX]){0}, __VA_ARGS__)

#define ASSERT_HOLDS(path, part) \
    ck_assert_msg(strstr(contents_of(path, NULL), part), "%s lacks \"%s\"", path, part)

__attribute__((format(printf, 2, 3))) static char *print_into(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, PATH_MAX, format, arguments);
    va_end(arguments);
    return text;
}

static const char *target_of(const char *link)
{
    static char target[PATH_MAX];
    target[OK(readlink(link, target, sizeof target - 1))] = '\0';
    return target;
}

static bool lists(const char *folder, const char *name)
{
    DIR *stream = opendir(folder);
    ck_assert_ptr_nonnull(stream);
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(stream));)
        found |= !strcmp(entry->d_name, name);
    closedir(stream);
    return found;
}

/* Numbered as in proc(5), from 4 on. */
static long stat_field(pid_t pid, int number)
{
    const char *field = strrchr(contents_of(TEXT("/proc/%d/stat", pid), NULL), ')');
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    ck_assert_ptr_nonnull(field);
    return strtol(field, NULL, 10);
}

static long number_after(const char *path, const char *label)
{
    ASSERT_HOLDS(path, label);
    return strtol(strstr(contents_of(path, NULL), label) + strlen(label), NULL, 10);
}

TEST(self_names_the_reader)
{
    ck_assert_str_eq(target_of("/proc/self"), TEXT("%d", getpid()));
    ck_assert_str_eq(target_of("/proc/thread-self"), TEXT("%d/task/%d", getpid(), gettid()));
    ck_assert_str_eq(target_of("/proc/self/cwd"), getcwd((char[PATH_MAX]){0}, PATH_MAX));
    ck_assert_str_eq(target_of("/proc/self/root"), "/");
    ck_assert_str_eq(basename(target_of("/proc/self/exe")), program_invocation_short_name);
    FAILS(access(TEXT("/proc/0%d", getpid()), F_OK), ENOENT);
    FAILS(access("/proc/99999999999999999999", F_OK), ENOENT);
    FAILS(open("/proc/meminfo", O_WRONLY), EACCES);
}

TEST(a_process_is_there_until_it_is_waited_for)
{
    pid_t child = child_pausing();
    const char *status = TEXT("/proc/%d/status", child);
    await_sleep(child);
    ck_assert(lists("/proc", TEXT("%d", child)));
    ck_assert_int_eq(stat_field(child, 4), getpid());
    ck_assert_int_eq(stat_field(child, 5), getpgrp());
    ck_assert_int_eq(stat_field(child, 20), 1);
    ck_assert_int_gt(stat_field(child, 24), 0);
    ck_assert_int_eq(stat_field(child, 38), SIGCHLD);
    OK(kill(child, SIGSTOP));
    OK(waitpid(child, NULL, WUNTRACED));
    ASSERT_HOLDS(status, "State:\tT (stopped)\n");

    int held = OK(open(status, O_RDONLY));
    OK(kill(child, SIGKILL));
    child_await_zombie(child);
    ASSERT_HOLDS(status, "State:\tZ (zombie)\n");
    ck_assert_int_eq(stat_field(child, 52), SIGKILL);
    ck_assert_str_eq(contents_of(TEXT("/proc/%d/cmdline", child), NULL), "");
    ck_assert_str_eq(contents_of(TEXT("/proc/%d/statm", child), NULL), "0 0 0 0 0 0 0\n");
    ASSERT_KILLED(child, SIGKILL);
    FAILS(access(status, F_OK), ENOENT);
    FAILS(read(held, (char[8]){0}, 8), ESRCH);
}

static void *announce_thread(void *baton)
{
    prctl(PR_SET_NAME, "worker");
    baton_pass(baton, gettid());
    return thread_pausing(NULL);
}

TEST(threads_are_listed_only_under_their_process)
{
    struct baton baton = baton_create();
    thread_start(announce_thread, &baton);
    long tid = baton_take(&baton);
    ck_assert(lists("/proc/self/task", TEXT("%ld", tid)) && lists("/proc/self/task", TEXT("%d", getpid())));
    ck_assert(!lists("/proc", TEXT("%ld", tid)));
    ck_assert_int_eq(number_after(TEXT("/proc/%ld/status", tid), "Tgid:"), getpid());
    ck_assert_int_eq(number_after(TEXT("/proc/%ld/status", tid), "\nPid:"), tid);
    ck_assert_str_eq(contents_of(TEXT("/proc/self/task/%ld/comm", tid), NULL), "worker\n");
    ck_assert_int_eq(number_after("/proc/self/status", "Threads:"), 2);
    FAILS(access(TEXT("/proc/self/task/%d", getppid()), F_OK), ENOENT);
}

TEST(status_follows_the_process_and_a_name_forges_no_line)
{
    put_text(OK(open("/proc/self/comm", O_WRONLY)), "a\nPid:\\1");
    ASSERT_HOLDS("/proc/self/status", "Name:\ta\\nPid:\\\\1\nUmask:\t0022\nState:\tR (running)\n");
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    OK(sigprocmask(SIG_SETMASK, &set, NULL));
    OK(kill(getpid(), SIGUSR1));
    ASSERT_HOLDS("/proc/self/status", "ShdPnd:\t0000000000000200\nSigBlk:\t0000000000000200\n");
    ck_assert_int_eq(number_after("/proc/self/status", "Uid:"), getuid());
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 60}));
    ASSERT_HOLDS("/proc/self/limits",
                 "\nMax open files            50                   60                   files     \n");
}

TEST(descriptors_show_their_files)
{
    OK(dup3(file_holding("file", "abcdef", O_RDWR), 70, O_CLOEXEC));
    OK(lseek(70, 4, SEEK_SET));
    ck_assert(!strncmp(contents_of("/proc/self/fdinfo/70", NULL), "pos:\t4\nflags:\t02100002\n", 23));
    OK(unlink("file"));
    ck_assert_str_eq(basename(target_of("/proc/self/fd/70")), "file (deleted)");
    ck_assert_str_eq(contents_of("/proc/self/fd/70", NULL), "abcdef");
    ck_assert(lists("/proc/self/fd", "70") && !lists("/proc/self/fd", "71"));

    struct stat stat;
    OK(fstat(OK(dup2(pipe_ends(0).reader, 70)), &stat));
    ck_assert_str_eq(target_of("/proc/self/fd/70"), TEXT("pipe:[%lu]", stat.st_ino));
    OK(dup2(OK(eventfd(0, 0)), 70));
    ck_assert_str_eq(target_of("/proc/self/fd/70"), "anon_inode:[eventfd]");
    OK(close(70));
    FAILS(access("/proc/self/fdinfo/70", F_OK), ENOENT);
}

TEST(maps_shows_each_mapping_and_a_name_forges_no_line)
{
    int fd = file_holding("two\nlines", "x", O_RDONLY);
    char *start = OK(mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 4096));
    const char *line = TEXT("%08lx-%08lx r--s 00001000 ", (long)start, (long)start + 8192);
    ASSERT_HOLDS("/proc/self/maps", line);
    ASSERT_HOLDS("/proc/self/maps", "/two\\012lines\n");
    ASSERT_HOLDS("/proc/self/maps", " [stack]\n");
    ASSERT_HOLDS("/proc/self/smaps", "lines\nSize:                  8 kB\n");

    /* glibc finds the main thread's stack there. */
    pthread_attr_t attributes;
    size_t size;
    ck_assert_int_eq(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, (void **)&start, &size);
    ck_assert(start < (char *)&size && (char *)&size < start + size);
}

TEST(memory_figures_grow_with_use)
{
    enum { KIBIBYTES = 16384 };
    long size = number_after("/proc/self/status", "VmSize:");
    char *memory =
        OK(mmap(NULL, KIBIBYTES << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memset(memory, 1, KIBIBYTES << 10);
    ck_assert_int_ge(number_after("/proc/self/status", "VmSize:"), size + KIBIBYTES);
    ck_assert_int_ge(number_after("/proc/self/status", "VmRSS:"), KIBIBYTES / 2);
    ck_assert_int_ge(number_after("/proc/self/statm", " ") * 4, KIBIBYTES / 2);
    ck_assert_int_ge(number_after("/proc/self/smaps_rollup", "Private_Dirty:"), KIBIBYTES);
}

TEST(the_initial_stack_can_be_read)
{
    ck_assert_str_eq(contents_of("/proc/self/cmdline", NULL), program_invocation_name);
    ck_assert_str_eq(contents_of("/proc/self/environ", NULL), environ[0]);
    size_t size;
    const char *vector = contents_of("/proc/self/auxv", &size);
    const unsigned long entry[] = {AT_ENTRY, getauxval(AT_ENTRY)};
    ck_assert_ptr_nonnull(memmem(vector, size, entry, sizeof entry));
}

TEST(the_machines_files_agree_with_its_syscalls)
{
    struct sysinfo info;
    struct utsname name;
    OK(sysinfo(&info));
    OK(uname(&name));
    ck_assert_int_eq(number_after("/proc/meminfo", "MemTotal:"), info.totalram / 1024);
    ck_assert_str_eq(contents_of("/proc/sys/kernel/osrelease", NULL), TEXT("%s\n", name.release));
    ASSERT_HOLDS("/proc/version", name.release);
    ASSERT_HOLDS("/proc/mounts", " /proc proc ");
    ck_assert_int_ge(number_after("/proc/uptime", "") + 1, info.uptime - 1);
    ck_assert_int_le(number_after("/proc/stat", "btime "), time(NULL) + 1);
    ck_assert_int_eq(getloadavg((double[3]){0}, 3), 3);

    int core = OK(sched_getcpu());
    ASSERT_HOLDS("/proc/cpuinfo", TEXT("processor\t: %d\n", core));
    ASSERT_HOLDS("/proc/cpuinfo", " sse2 ");
    ASSERT_HOLDS("/proc/stat", TEXT("\ncpu%d ", core));
    ck_assert(lists("/sys/devices/system/cpu", TEXT("cpu%d", core)));
    ck_assert_int_eq(!!strstr(contents_of("/proc/cpuinfo", NULL), " avx2 "),
                     !!__builtin_cpu_supports("avx2"));
}

TEST(a_boot_id_lasts_and_a_uuid_does_not)
{
    const char *boot = TEXT("%s", contents_of("/proc/sys/kernel/random/boot_id", NULL));
    const char *uuid = TEXT("%s", contents_of("/proc/sys/kernel/random/uuid", NULL));
    ck_assert(strlen(uuid) == 37 && uuid[8] == '-' && uuid[14] == '4' && uuid[23] == '-');
    ck_assert_str_eq(contents_of("/proc/sys/kernel/random/boot_id", NULL), boot);
    ck_assert_str_ne(contents_of("/proc/sys/kernel/random/uuid", NULL), uuid);
}

static void assert_traffic(const char *path, long bytes, long calls)
{
    ASSERT_HOLDS(path, TEXT("\nwchar: %ld\n", bytes));
    ASSERT_HOLDS(path, TEXT("\nsyscw: %ld\n", calls));
}

/* A child does the writing, since Check itself writes at each assertion. */
TEST(io_counts_the_calls_of_a_process_and_of_the_children_that_it_waited_for)
{
    int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
    pid_t child = fork();
    if (!child) {
        char text[5];
        bool done = write(fd, "abc", 3) == 3 && pread(fd, text, sizeof text, 1) == 2;
        if (!fork())
            _exit(pwrite(fd, "de", 2, 3) != 2);
        _exit(wait(NULL) < 0 || !done || raise(SIGSTOP));
    }
    OK(child);
    OK(waitpid(child, NULL, WUNTRACED));
    assert_traffic(TEXT("/proc/%d/io", child), 5, 2);
    assert_traffic(TEXT("/proc/%d/task/%d/io", child, child), 3, 1);
    ASSERT_HOLDS(TEXT("/proc/%d/io", child), "rchar: 2\n");
    ASSERT_HOLDS(TEXT("/proc/%d/io", child), "syscr: 1\n");
    OK(kill(child, SIGKILL));
}
