/* The broker's half of base/introduction.h. */
#include "base/introduction.h"
#include "base/scope.h"
#include "host/broker/launch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* Gives the sender as the host kernel knows it. There is no room for descriptors, so none arrive. */
static int receive(int channel, struct introduction *introduction, struct ucred *sender)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } control = {.space = {0}};
    struct iovec data = {introduction, sizeof *introduction};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    long size = TRY(host_result(recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)));
    if (size != sizeof *introduction || control.header.cmsg_type != SCM_CREDENTIALS)
        return -EPIPE;
    memcpy(sender, control.space + CMSG_LEN(0), sizeof *sender);
    return 0;
}

static bool child_of(int stat, pid_t parent)
{
    char text[1024];
    long size = pread(stat, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = 0;
    const char *after_name = strrchr(text, ')');
    return after_name && strlen(after_name) > strlen(") S ") &&
           strtol(after_name + strlen(") S "), NULL, 10) == parent;
}

/* The process's number in /proc, which may belong to an outer PID namespace. */
static pid_t number_in_proc(int pidfd)
{
    char text[512];
    (void)snprintf(text, sizeof text, "/proc/self/fdinfo/%d", pidfd);
    AUTO_FD info = (int)TRY(host_result(open(text, O_RDONLY | O_CLOEXEC)));
    text[TRY((int)host_result(read(info, text, sizeof text - 1)))] = 0;
    const char *line = strstr(text, "\nPid:");
    long number = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;
    return number > 0 ? (pid_t)number : -ESRCH;
}

/* The checks come last: if the process is still there, its number has named no other in the meantime. */
static int open_handles(pid_t pid, int sentry, struct channel_fds *handles)
{
    static const char *const files[HANDLE_COUNT] = {
        [HANDLE_MEM] = "mem",       [HANDLE_STAT] = "stat",
        [HANDLE_STATUS] = "status", [HANDLE_SMAPS_ROLLUP] = "smaps_rollup",
        [HANDLE_MAPS] = "maps",     [HANDLE_PAGEMAP] = "pagemap"};
    _Static_assert(HANDLE_PIDFD == 0, "it is opened first");
    int pidfd = (int)TRY(host_result(syscall(SYS_pidfd_open, pid, 0)));
    handles->fds[handles->count++] = pidfd;

    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d", TRY(number_in_proc(pidfd)));
    AUTO_FD folder = (int)TRY(host_result(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)));
    for (; handles->count < HANDLE_COUNT; handles->count++) {
        int mode = handles->count == HANDLE_MEM ? O_RDWR : O_RDONLY;
        handles->fds[handles->count] =
            (int)TRY(host_result(openat(folder, files[handles->count], mode | O_CLOEXEC)));
    }
    TRY(number_in_proc(pidfd));
    return child_of(handles->fds[HANDLE_STAT], TRY(number_in_proc(sentry))) ? 0 : -EPERM;
}

/* A container's root lacks CAP_SYS_PTRACE, so it can open another user's memory only as that user. */
static int open_handles_as_sender(const struct ucred *sender, int sentry, struct channel_fds *handles)
{
    int result = open_handles(sender->pid, sentry, handles);
    if (result != -EACCES || geteuid() != 0)
        return result;
    channel_close_fds(handles);
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    gid_t group = (gid_t)setfsgid(sender->gid);
    uid_t user = (uid_t)setfsuid(sender->uid);
    result = open_handles(sender->pid, sentry, handles);
    setfsuid(user);
    setfsgid(group);
    prctl(PR_SET_PDEATHSIG, death_signal); /* a change of ids clears it */
    return result;
}

int sentry_serve_introduction(const struct launched_sentry *sentry)
{
    int channel = sentry->channels[CHANNEL_PROCESSES - CHANNEL_FIRST];
    struct introduction introduction;
    struct ucred sender = {0};
    int received = receive(channel, &introduction, &sender);
    if (received < 0)
        return received == -EAGAIN || received == -EINTR ? 0 : -EPIPE;

    struct channel_fds handles = {0};
    introduction.error = open_handles_as_sender(&sender, sentry->pidfd, &handles);
    int error = channel_send(channel, &introduction, sizeof introduction,
                             introduction.error ? NULL : &handles, MSG_DONTWAIT);
    channel_close_fds(&handles);
    return error ? -EPIPE : 0;
}
