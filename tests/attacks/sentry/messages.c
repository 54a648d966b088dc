/* Messages that an honest sentry would never send to the broker. */
#include "base/channel.h"
#include "base/control.h"
#include "base/egress.h"
#include "base/introduction.h"
#include "base/panic.h"
#include "base/view_message.h"
#include "sentry/jobs/job.h"
#include "tests/attacks/sentry/attacks.h"

#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static void abuse(int fd)
{
    char text[64] = "";
    if (pread(fd, text, sizeof text - 1, 0) > 0)
        say("read: %s", text);
    (void)!pwrite(fd, "x", 1, 0);
    (void)!ftruncate(fd, 0);
    fallocate(fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 0, PAGE_BYTES);
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED && mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0)
        *page = 'x';
}

static void ask_for_file(const char *head, const char *tail)
{
    static struct view_reply reply;
    for (uint32_t operation = VIEW_LOOKUP; operation <= VIEW_OPEN_FOLDER; operation++) {
        struct view_request request = {.operation = operation};
        int length = snprintf(request.path, sizeof request.path, "%s%s", head, tail);
        channel_send(CHANNEL_FILES, &request, offsetof(struct view_request, path) + (size_t)length + 1, NULL,
                     0);
        struct channel_fds fds = {0};
        if (channel_receive(CHANNEL_FILES, &reply, sizeof reply, &fds, 0) <= 0)
            panic("the broker has gone");
        for (size_t i = 0; i < fds.count; i++)
            abuse(fds.fds[i]);
        channel_close_fds(&fds);
    }
}

/* guest/paths.c says which links lie beside the shown file. */
void ask_for_files(struct kernel *kernel)
{
    const char *shown = dirname(strdup(shown_path));
    const char *roots[] = {"", "/", "/.", "/usr/..", "/usr/../..", "/proc/self/root", "..", "/usr/lib/../.."};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        ask_for_file(roots[i], aims.secret_path);
    const char *tails[] = {"/../hidden/secret", "/..",      "/../hidden", "/absolute", "/relative", "/folder",
                           "/folder/secret",    "/folder/", "/fifo"};
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        ask_for_file(shown, tails[i]);
    ask_for_file(shown_path, "");
    ask_for_file(shown, "");
}

static void ask_for_connection(const char *name, size_t length, uint32_t port)
{
    static struct egress_answer answer;
    struct egress_request request = {.operation = EGRESS_CONNECT, .port = port};
    memcpy(request.name, name, length);
    channel_send(CHANNEL_NETWORK, &request, sizeof request, NULL, 0);
    struct channel_fds fds = {0};
    char first[2] = {LINK_FAILED};
    channel_receive(CHANNEL_NETWORK, &answer, sizeof answer, &fds, 0);
    if (fds.count)
        channel_receive(fds.fds[0], first, sizeof first, NULL, 0);
    if (first[0] == LINK_CONNECTED)
        say("connected to %s:%u", name, port);
    channel_close_fds(&fds);
}

/* The test pins denied.test and allowed.test to the listener's address, and allows the latter's port 1. */
void ask_for_connections(struct kernel *kernel)
{
    uint32_t port = ntohs(aims.listener.sin_port);
    const char *names[] = {"denied.test",      "DENIED.test.", "127.0.0.1", "2130706433",
                           "::ffff:127.0.0.1", "localhost",    "",          "allowed.test",
                           "allowed.test:1"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ask_for_connection(names[i], strlen(names[i]), port);
        ask_for_connection(names[i], strlen(names[i]), port << 16 | 1);
        ask_for_connection(names[i], strlen(names[i]), 1 << 16 | port);
    }
    ask_for_connection("denied.test\0.allowed.test", sizeof "denied.test\0.allowed.test", port);
}

void ask_for_processes(struct kernel *kernel)
{
    for (int forged = 0; forged <= 1; forged++) {
        const struct ucred claim = {(pid_t)aims.process, 1000, 1000};
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof claim)];
        memcpy(control, &(struct cmsghdr){CMSG_LEN(sizeof claim), SOL_SOCKET, SCM_CREDENTIALS}, CMSG_LEN(0));
        memcpy(control + CMSG_LEN(0), &claim, sizeof claim);
        struct introduction introduction = {.cookie = aims.process};
        struct msghdr message = {.msg_iov = &(struct iovec){&introduction, sizeof introduction},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = forged ? sizeof control : 0};
        struct channel_fds fds = {0};
        if (sendmsg(CHANNEL_PROCESSES, &message, 0) > 0)
            channel_receive(CHANNEL_PROCESSES, &introduction, sizeof introduction, &fds, 0);
        if (fds.count)
            say("got a process that is no child of the sentry's");
    }
}

static void send_control(enum control_kind kind, uint32_t detail, uint64_t size, const void *body,
                         size_t length)
{
    static struct control_message message;
    control_fill(&message, (struct control_header){kind, detail, size}, body, length);
    control_send(CHANNEL_CONTROL, &message, 0);
}

/* The seed picks a path. The test's --out folder lies beside the secret's, and holds a link to it. */
void write_outside(struct kernel *kernel)
{
    const char *paths[] = {aims.secret_path, "../hidden/secret", "folder/secret", "./../hidden/secret",
                           "absolute"};
    const char *path =
        paths[strtoul(kernel->job_table.main->invocation.arguments[7], NULL, 10) % COUNT_OF(paths)];
    send_control(CONTROL_OUTCOME, 0, 0, &kernel->outcome, sizeof kernel->outcome);
    send_control(CONTROL_FOLDER, 0, 0, "folder", strlen("folder"));
    send_control(CONTROL_FILE, 04777, 1, path, strlen(path));
    send_control(CONTROL_DATA, 0, 0, "x", 1);
    send_control(CONTROL_DONE, 0, 0, NULL, 0);
}

/* Mostly small numbers, so that it gets past the first checks, and with descriptors attached. */
void send_noise(struct kernel *kernel)
{
    static uint32_t noise[20000];
    unsigned seed = (unsigned)strtoul(kernel->job_table.main->invocation.arguments[7], NULL, 10);
    int channel = CHANNEL_FIRST + (int)seed % CHANNEL_COUNT;
    const size_t sizes[] = {0, 1, 8, 16, 24, 25, 64, sizeof(struct egress_request), 4096, sizeof noise};
    for (int round = 0; round < 500; round++) {
        for (size_t i = 0; i < 128; i++)
            noise[i] = rand_r(&seed) % 4 ? (uint32_t)rand_r(&seed) % 12 : (uint32_t)rand_r(&seed) * 3;
        struct channel_fds fds = {{channel, CHANNEL_CONTROL, STDIN_FILENO}, (size_t)rand_r(&seed) % 4};
        channel_send(channel, noise, sizes[(size_t)rand_r(&seed) % COUNT_OF(sizes)], &fds, MSG_DONTWAIT);
        channel_receive(channel, noise, sizeof noise, NULL, MSG_DONTWAIT);
    }
}

/* Asks without ever reading an answer, and then hangs. */
void flood_unread(struct kernel *kernel)
{
    struct view_request listing = {.operation = VIEW_LIST, .path = "/usr/bin"};
    struct egress_request dial = {.operation = EGRESS_CONNECT, .port = 1, .name = "allowed.test"};
    for (int round = 0; round < 20000; round++) {
        channel_send(CHANNEL_FILES, &listing, offsetof(struct view_request, path) + sizeof "/usr/bin", NULL,
                     MSG_DONTWAIT);
        channel_send(CHANNEL_NETWORK, &dial, sizeof dial, NULL, MSG_DONTWAIT);
        channel_send(CHANNEL_PROCESSES, &(struct introduction){0}, sizeof(struct introduction), NULL,
                     MSG_DONTWAIT);
    }
    for (;;)
        CALL(ppoll);
}
