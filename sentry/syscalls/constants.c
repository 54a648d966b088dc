#include "sentry/syscalls/constants.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// clang-format off
#define BIT(name) {#name, name, name}
#define ONE(name) {#name, (uint32_t)(name), UINT32_MAX}
#define FIELD(name, mask) {#name, name, (uint32_t)(mask)}

static const struct constant open_flags[] = {FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE),
    FIELD(O_RDWR, O_ACCMODE), BIT(O_CREAT), BIT(O_EXCL), BIT(O_NOCTTY), BIT(O_TRUNC), BIT(O_APPEND),
    BIT(O_NONBLOCK), BIT(O_SYNC), BIT(O_DSYNC), BIT(O_DIRECT), BIT(O_TMPFILE), BIT(O_DIRECTORY),
    BIT(O_NOFOLLOW), BIT(O_NOATIME), BIT(O_CLOEXEC), BIT(O_PATH), {0}};
static const struct constant descriptor_flags[] = {BIT(O_NONBLOCK), BIT(O_DIRECT), BIT(O_CLOEXEC), {0}};
static const struct constant folders[] = {ONE(AT_FDCWD), {0}};
static const struct constant path_flags[] = {BIT(AT_SYMLINK_NOFOLLOW), BIT(AT_SYMLINK_FOLLOW),
    BIT(AT_NO_AUTOMOUNT), BIT(AT_EMPTY_PATH), {0}};
static const struct constant unlink_flags[] = {BIT(AT_REMOVEDIR), {0}};
static const struct constant access_modes[] = {ONE(F_OK), BIT(R_OK), BIT(W_OK), BIT(X_OK), {0}};
static const struct constant origins[] = {ONE(SEEK_SET), ONE(SEEK_CUR), ONE(SEEK_END), ONE(SEEK_DATA),
    ONE(SEEK_HOLE), {0}};
static const struct constant protections[] = {ONE(PROT_NONE), BIT(PROT_READ), BIT(PROT_WRITE), BIT(PROT_EXEC),
    {0}};
static const struct constant map_flags[] = {FIELD(MAP_SHARED, MAP_TYPE), FIELD(MAP_PRIVATE, MAP_TYPE),
    FIELD(MAP_SHARED_VALIDATE, MAP_TYPE), BIT(MAP_FIXED), BIT(MAP_ANONYMOUS), BIT(MAP_GROWSDOWN),
    BIT(MAP_DENYWRITE), BIT(MAP_LOCKED), BIT(MAP_NORESERVE), BIT(MAP_POPULATE), BIT(MAP_STACK),
    BIT(MAP_HUGETLB), BIT(MAP_FIXED_NOREPLACE), {0}};
static const struct constant remap_flags[] = {BIT(MREMAP_MAYMOVE), BIT(MREMAP_FIXED), BIT(MREMAP_DONTUNMAP),
    {0}};
static const struct constant advice[] = {ONE(MADV_NORMAL), ONE(MADV_RANDOM), ONE(MADV_SEQUENTIAL),
    ONE(MADV_WILLNEED), ONE(MADV_DONTNEED), ONE(MADV_FREE), ONE(MADV_REMOVE), ONE(MADV_DONTFORK),
    ONE(MADV_DOFORK), ONE(MADV_HUGEPAGE), ONE(MADV_NOHUGEPAGE), ONE(MADV_DONTDUMP), {0}};
static const struct constant file_commands[] = {ONE(F_DUPFD), ONE(F_DUPFD_CLOEXEC), ONE(F_GETFD),
    ONE(F_SETFD), ONE(F_GETFL), ONE(F_SETFL), ONE(F_GETLK), ONE(F_SETLK), ONE(F_SETLKW), ONE(F_GETOWN),
    ONE(F_SETOWN), ONE(F_OFD_GETLK), ONE(F_OFD_SETLK), ONE(F_OFD_SETLKW), ONE(F_GETPIPE_SZ),
    ONE(F_SETPIPE_SZ), ONE(F_ADD_SEALS), ONE(F_GET_SEALS), {0}};
static const struct constant lock_flags[] = {BIT(LOCK_SH), BIT(LOCK_EX), BIT(LOCK_NB), BIT(LOCK_UN), {0}};
static const struct constant requests[] = {ONE(TCGETS), ONE(TCSETS), ONE(TCSETSW), ONE(TCSETSF),
    ONE(TIOCGWINSZ), ONE(TIOCSWINSZ), ONE(TIOCGPGRP), ONE(TIOCSPGRP), ONE(TIOCSCTTY), ONE(FIONREAD),
    ONE(FIONBIO), ONE(FIOCLEX), ONE(FIONCLEX), {0}};
static const struct constant clone_flags[] = {FIELD(SIGCHLD, CSIGNAL), BIT(CLONE_VM), BIT(CLONE_FS),
    BIT(CLONE_FILES), BIT(CLONE_SIGHAND), BIT(CLONE_PIDFD), BIT(CLONE_VFORK), BIT(CLONE_PARENT),
    BIT(CLONE_THREAD), BIT(CLONE_SYSVSEM), BIT(CLONE_SETTLS), BIT(CLONE_PARENT_SETTID),
    BIT(CLONE_CHILD_CLEARTID), BIT(CLONE_CHILD_SETTID), BIT(CLONE_NEWNS), BIT(CLONE_NEWUSER),
    BIT(CLONE_NEWPID), BIT(CLONE_NEWNET), {0}};
static const struct constant wait_flags[] = {BIT(WNOHANG), BIT(WUNTRACED), BIT(WEXITED), BIT(WCONTINUED),
    BIT(WNOWAIT), {0}};
static const struct constant mask_changes[] = {ONE(SIG_BLOCK), ONE(SIG_UNBLOCK), ONE(SIG_SETMASK), {0}};
static const struct constant futex_operations[] = {FIELD(FUTEX_WAIT, FUTEX_CMD_MASK),
    FIELD(FUTEX_WAKE, FUTEX_CMD_MASK), FIELD(FUTEX_REQUEUE, FUTEX_CMD_MASK),
    FIELD(FUTEX_CMP_REQUEUE, FUTEX_CMD_MASK), FIELD(FUTEX_WAKE_OP, FUTEX_CMD_MASK),
    FIELD(FUTEX_LOCK_PI, FUTEX_CMD_MASK), FIELD(FUTEX_UNLOCK_PI, FUTEX_CMD_MASK),
    FIELD(FUTEX_TRYLOCK_PI, FUTEX_CMD_MASK), FIELD(FUTEX_WAIT_BITSET, FUTEX_CMD_MASK),
    FIELD(FUTEX_WAKE_BITSET, FUTEX_CMD_MASK), BIT(FUTEX_PRIVATE_FLAG), BIT(FUTEX_CLOCK_REALTIME), {0}};
static const struct constant families[] = {ONE(AF_UNIX), ONE(AF_INET), ONE(AF_INET6), ONE(AF_NETLINK),
    ONE(AF_PACKET), {0}};
static const struct constant socket_types[] = {FIELD(SOCK_STREAM, 0xf), FIELD(SOCK_DGRAM, 0xf),
    FIELD(SOCK_RAW, 0xf), FIELD(SOCK_SEQPACKET, 0xf), BIT(SOCK_NONBLOCK), BIT(SOCK_CLOEXEC), {0}};
static const struct constant levels[] = {ONE(SOL_SOCKET), ONE(IPPROTO_IP), ONE(IPPROTO_TCP), ONE(IPPROTO_UDP),
    ONE(IPPROTO_IPV6), {0}};
static const struct constant message_flags[] = {BIT(MSG_OOB), BIT(MSG_PEEK), BIT(MSG_TRUNC),
    BIT(MSG_DONTWAIT), BIT(MSG_WAITALL), BIT(MSG_NOSIGNAL), BIT(MSG_MORE), BIT(MSG_CMSG_CLOEXEC), {0}};
static const struct constant directions[] = {ONE(SHUT_RD), ONE(SHUT_WR), ONE(SHUT_RDWR), {0}};
static const struct constant epoll_changes[] = {ONE(EPOLL_CTL_ADD), ONE(EPOLL_CTL_DEL), ONE(EPOLL_CTL_MOD),
    {0}};
static const struct constant clocks[] = {ONE(CLOCK_REALTIME), ONE(CLOCK_MONOTONIC),
    ONE(CLOCK_PROCESS_CPUTIME_ID), ONE(CLOCK_THREAD_CPUTIME_ID), ONE(CLOCK_MONOTONIC_RAW),
    ONE(CLOCK_BOOTTIME), {0}};
static const struct constant timer_flags[] = {BIT(TIMER_ABSTIME), {0}};
static const struct constant resources[] = {ONE(RLIMIT_CPU), ONE(RLIMIT_FSIZE), ONE(RLIMIT_DATA),
    ONE(RLIMIT_STACK), ONE(RLIMIT_CORE), ONE(RLIMIT_NPROC), ONE(RLIMIT_NOFILE), ONE(RLIMIT_MEMLOCK),
    ONE(RLIMIT_AS), {0}};
// clang-format on

static const struct {
    long syscall;
    size_t argument;
    const struct constant *constants;
} uses[] = {{SYS_open, 1, open_flags},
            {SYS_openat, 0, folders},
            {SYS_openat, 2, open_flags},
            {SYS_openat2, 0, folders},
            {SYS_newfstatat, 0, folders},
            {SYS_newfstatat, 3, path_flags},
            {SYS_statx, 0, folders},
            {SYS_statx, 2, path_flags},
            {SYS_access, 1, access_modes},
            {SYS_faccessat, 0, folders},
            {SYS_faccessat, 2, access_modes},
            {SYS_faccessat2, 0, folders},
            {SYS_faccessat2, 2, access_modes},
            {SYS_faccessat2, 3, path_flags},
            {SYS_readlinkat, 0, folders},
            {SYS_mkdirat, 0, folders},
            {SYS_mknodat, 0, folders},
            {SYS_unlinkat, 0, folders},
            {SYS_unlinkat, 2, unlink_flags},
            {SYS_renameat, 0, folders},
            {SYS_renameat, 2, folders},
            {SYS_renameat2, 0, folders},
            {SYS_renameat2, 2, folders},
            {SYS_linkat, 0, folders},
            {SYS_linkat, 2, folders},
            {SYS_linkat, 4, path_flags},
            {SYS_symlinkat, 1, folders},
            {SYS_fchmodat, 0, folders},
            {SYS_fchownat, 0, folders},
            {SYS_fchownat, 4, path_flags},
            {SYS_utimensat, 0, folders},
            {SYS_utimensat, 3, path_flags},
            {SYS_execveat, 0, folders},
            {SYS_execveat, 4, path_flags},
            {SYS_lseek, 2, origins},
            {SYS_dup3, 2, descriptor_flags},
            {SYS_pipe2, 1, descriptor_flags},
            {SYS_epoll_create1, 0, descriptor_flags},
            {SYS_fcntl, 1, file_commands},
            {SYS_flock, 1, lock_flags},
            {SYS_ioctl, 1, requests},
            {SYS_mmap, 2, protections},
            {SYS_mmap, 3, map_flags},
            {SYS_mprotect, 2, protections},
            {SYS_mremap, 3, remap_flags},
            {SYS_madvise, 2, advice},
            {SYS_clone, 0, clone_flags},
            {SYS_unshare, 0, clone_flags},
            {SYS_wait4, 2, wait_flags},
            {SYS_waitid, 3, wait_flags},
            {SYS_rt_sigprocmask, 0, mask_changes},
            {SYS_futex, 1, futex_operations},
            {SYS_socket, 0, families},
            {SYS_socket, 1, socket_types},
            {SYS_socketpair, 0, families},
            {SYS_socketpair, 1, socket_types},
            {SYS_accept4, 3, socket_types},
            {SYS_setsockopt, 1, levels},
            {SYS_getsockopt, 1, levels},
            {SYS_sendto, 3, message_flags},
            {SYS_recvfrom, 3, message_flags},
            {SYS_sendmsg, 2, message_flags},
            {SYS_recvmsg, 2, message_flags},
            {SYS_sendmmsg, 3, message_flags},
            {SYS_shutdown, 1, directions},
            {SYS_epoll_ctl, 1, epoll_changes},
            {SYS_clock_gettime, 0, clocks},
            {SYS_clock_getres, 0, clocks},
            {SYS_clock_nanosleep, 0, clocks},
            {SYS_clock_nanosleep, 1, timer_flags},
            {SYS_timer_create, 0, clocks},
            {SYS_timerfd_create, 0, clocks},
            {SYS_timerfd_create, 1, descriptor_flags},
            {SYS_getrlimit, 0, resources},
            {SYS_setrlimit, 0, resources},
            {SYS_prlimit64, 1, resources}};

const struct constant *constants_for(long syscall, size_t argument)
{
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (uses[i].syscall == syscall && uses[i].argument == argument)
            return uses[i].constants;
    return NULL;
}
