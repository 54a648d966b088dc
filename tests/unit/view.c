/* The broker's file service, asked by a sentry that keeps to no rules. */
#include "base/channel.h"
#include "base/view_message.h"
#include "tests/unit/support/files.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static struct view *view;
static int ends[2];
static struct view_reply reply;
static struct channel_fds received;

/* The canary lies beside the exposed folder. */
static void start(unsigned flags)
{
    host_file_with("canary", "secret", 0644);
    host_file_with("shown/inner/file", "text", 0644);
    view = view_create();
    ck_assert_int_eq(view_expose(view, "shown", "/shown", flags), 0);
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
}

static int ask_raw(const void *message, size_t size)
{
    channel_close_fds(&received);
    ck_assert_int_eq(channel_send(ends[0], message, size, NULL, 0), 0);
    ck_assert_int_eq(view_serve(view, ends[1]), 0);
    ck_assert_int_gt(channel_receive(ends[0], &reply, sizeof reply, &received, 0), 0);
    return reply.error;
}

static int ask_from(uint64_t operation, const char *path, struct view_cursor cursor)
{
    struct view_request request = {.operation = operation, .cursor = cursor};
    return ask_raw(&request, (size_t)(stpcpy(request.path, path) + 1 - (char *)&request));
}

static int ask(uint64_t operation, const char *path)
{
    return ask_from(operation, path, (struct view_cursor){0});
}

TEST(a_file_comes_as_a_read_only_descriptor)
{
    start(VIEW_WRITABLE);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), 0);
    ck_assert_int_eq(received.count, 1);
    ck_assert_int_eq(fcntl(received.fds[0], F_GETFL) & O_ACCMODE, O_RDONLY);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner"), 0);
    ck_assert_int_eq(received.count, 0);

    ck_assert_int_eq(view_add_file(view, "/made", "text", 4, 0644, VIEW_WRITABLE), 0);
    ck_assert_int_eq(ask(VIEW_OPEN, "/made"), 0);
    FAILS(pwrite(received.fds[0], "x", 1, 0), EPERM);
    FAILS(mmap(NULL, 4, PROT_WRITE, MAP_SHARED, received.fds[0], 0), EPERM);
    view_destroy(view);
}
END_TEST

/* The descriptors that come for these paths, which have spaces between them. */
static size_t open_many(const char *paths, bool terminated)
{
    struct view_request request = {.operation = VIEW_OPEN_MANY};
    size_t size = (size_t)(stpcpy(request.path, paths) - (char *)&request) + terminated;
    for (char *space = request.path; (space = strchr(space, ' '));)
        *space++ = '\0';
    ck_assert_int_eq(ask_raw(&request, size), 0);
    return received.count;
}

TEST(a_batch_stops_at_the_first_path_that_is_no_shown_file)
{
    static const char *const others[] = {"/shown/../canary",
                                         "/shown/link",
                                         "/shown/up/canary",
                                         "/shown/inner",
                                         "/shown/missing",
                                         "shown/inner/file",
                                         "/",
                                         ""};
    char paths[PATH_MAX], *end = paths;
    start(0);
    OK(symlink("../canary", "shown/link"));
    OK(symlink("..", "shown/up"));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        stpcpy(stpcpy(stpcpy(paths, "/shown/inner/file "), others[i]), " /shown/inner/file");
        ck_assert_uint_eq(open_many(paths, true), 1);
    }
    ck_assert_uint_eq(open_many("/shown/inner/file /shown/inner/file", false), 1);
    for (int i = 0; i < 2 * CHANNEL_MAX_FDS; i++)
        end = stpcpy(end, "/shown/inner/file ");
    ck_assert_uint_eq(open_many(paths, false), CHANNEL_MAX_FDS);
    view_destroy(view);
}
END_TEST

TEST(only_plain_absolute_paths_are_taken)
{
    static const char *const paths[] = {
        "/shown/../canary", "/shown/..", "/shown/./inner", "/shown//inner", "/shown/", "shown", "//", ""};
    start(0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        ck_assert_int_eq(ask(VIEW_OPEN, paths[i]), -EINVAL);
        ck_assert_int_eq(ask(VIEW_LIST, paths[i]), -EINVAL);
    }
    char long_name[2 * NAME_MAX] = "/";
    memset(long_name + 1, 'n', NAME_MAX + 1);
    ck_assert_int_eq(ask(VIEW_LIST, long_name), -EINVAL);
    ck_assert_int_eq(ask(VIEW_OPEN, "/"), -EINVAL);
    ck_assert_int_eq(ask(VIEW_OPEN, "/canary"), -ENOENT);
    view_destroy(view);
}
END_TEST

TEST(malformed_messages_get_an_error)
{
    static char oversized[2 * sizeof(struct view_request)];
    struct view_request request = {.path = "/shown"};
    size_t header = offsetof(struct view_request, path);
    start(0);
    ck_assert_int_eq(ask_raw(&request, 1), -EINVAL);
    ck_assert_int_eq(ask_raw(&request, header), -EINVAL);
    ck_assert_int_eq(ask_raw(&request, header + 6), -EINVAL);
    ck_assert_int_eq(ask_raw(&request, header + 8), -EINVAL);
    ck_assert_int_eq(ask_raw(oversized, sizeof oversized), -EINVAL);
    ck_assert_int_eq(ask(99, "/shown"), -EINVAL);
    ck_assert_int_eq(ask_from(VIEW_LIST, "/shown", (struct view_cursor){UINT64_MAX, -1}), -EINVAL);
    ck_assert_int_eq(ask_raw(&request, header + 7), 0);
    view_destroy(view);
}
END_TEST

TEST(links_are_shown_and_never_followed)
{
    start(0);
    OK(symlink("../canary", "shown/to_file"));
    OK(symlink("..", "shown/to_folder"));
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/to_file"), 0);
    ck_assert_int_eq(received.count, 0);
    ck_assert_str_eq(view_entry_target((struct view_entry *)reply.entries), "../canary");
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/to_folder/canary"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_LIST, "/shown/to_folder"), -ENOENT);
    view_destroy(view);
}
END_TEST

TEST(fifos_devices_and_kernel_files_are_not_exposed)
{
    start(0);
    OK(mkfifo("shown/fifo", 0666));
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/fifo"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_LIST, "/shown/fifo"), -ENOENT);
    ck_assert_int_eq(view_expose(view, "shown/fifo", "/x", 0), -ENODEV);
    ck_assert_int_eq(view_expose(view, "/dev/null", "/x", 0), -ENODEV);
    ck_assert_int_eq(view_expose(view, "/proc/self", "/x", 0), -EPERM);
    ck_assert_int_eq(view_expose(view, "missing", "/x", 0), -ENOENT);
    ck_assert_int_eq(view_expose(view, "missing", "/x", VIEW_OPTIONAL), 0);
    ck_assert_int_eq(ask(VIEW_LOOKUP, "/x"), -ENOENT);

    ck_assert_int_eq(view_expose(view, "/", "/host", 0), 0);
    ck_assert_int_eq(ask(VIEW_LOOKUP, "/host/proc"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_OPEN, "/host/proc/version"), -ENOENT);
    view_destroy(view);
}
END_TEST

TEST(a_public_view_omits_what_is_private_or_in_a_private_folder)
{
    start(VIEW_PUBLIC_ONLY);
    host_file_with("shown/private", "secret", 0640);
    OK(chmod("shown/inner", 0751));
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/private"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_LIST, "/shown/inner"), -ENOENT);
    ck_assert_int_eq(view_expose(view, "shown/private", "/x", VIEW_PUBLIC_ONLY), -EACCES);
    view_destroy(view);
}
END_TEST

TEST(hiding_covers_all_beneath_a_name)
{
    start(0);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), 0);
    ck_assert_int_eq(view_hide(view, "/shown/inner"), 0);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), -ENOENT);
    ck_assert_int_eq(ask(VIEW_LOOKUP, "/shown/inner"), -ENOENT);
    ck_assert_int_eq(view_add_symlink(view, "/shown/inner/link", "x", 0), 0);
    ck_assert_int_eq(ask(VIEW_LOOKUP, "/shown/inner/link"), 0);
    ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), -ENOENT);
    view_destroy(view);
}
END_TEST

TEST(entries_need_a_sound_guest_path)
{
    start(0);
    ck_assert_int_eq(view_add_folder(view, "relative", 0), -EINVAL);
    ck_assert_int_eq(view_add_folder(view, "/a/../b", 0), -EINVAL);
    ck_assert_int_eq(view_expose(view, "canary", "/", 0), -EINVAL);
    ck_assert_int_eq(view_add_symlink(view, "/a/link", "x", 0), 0);
    ck_assert_int_eq(view_add_folder(view, "/a/link/b", 0), -ENOTDIR);
    ck_assert_int_eq(view_add_symlink(view, "/a", "x", 0), -ENOTDIR);
    view_destroy(view);
}
END_TEST

TEST(a_sentry_that_never_reads_does_not_stall_the_broker)
{
    struct view_request request = {.path = "/shown"};
    int result = 0;
    start(0);
    ck_assert_int_eq(view_serve(view, ends[1]), 0);
    for (int i = 0; i < 100000 && !result; i++) {
        channel_send(ends[0], &request, offsetof(struct view_request, path) + 7, NULL, MSG_DONTWAIT);
        result = view_serve(view, ends[1]);
    }
    ck_assert_int_eq(result, -EPIPE);
    view_destroy(view);
}
END_TEST

TEST(requests_can_wander_among_deep_and_shallow_folders)
{
    start(0);
    host_file_with("shown/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/file", "", 0644);
    host_file_with("shown/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/ab/other", "", 0644);
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(ask(VIEW_OPEN, "/shown/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/file"), 0);
        ck_assert_int_eq(ask(VIEW_OPEN, "/shown/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/ab/other"), 0);
        ck_assert_int_eq(ask(VIEW_OPEN, "/shown/a/missing/file"), -ENOENT);
        ck_assert_int_eq(ask(VIEW_OPEN, "/shown/inner/file"), 0);
        ck_assert_int_eq(ask(VIEW_OPEN, "/shown/innermost/file"), -ENOENT);
    }
    view_destroy(view);
}
END_TEST

TEST(opening_a_folder_gives_only_its_shown_regular_files)
{
    start(VIEW_PUBLIC_ONLY);
    host_file_with("shown/inner/private", "secret", 0600);
    host_file_with("shown/inner/hidden", "secret", 0644);
    host_file_with("shown/inner/deeper/file", "secret", 0644);
    OK(symlink("../../canary", "shown/inner/link"));
    OK(mkfifo("shown/inner/fifo", 0644));
    ck_assert_int_eq(view_hide(view, "/shown/inner/hidden"), 0);
    ck_assert_int_eq(ask(VIEW_OPEN_FOLDER, "/shown/inner"), 0);
    ck_assert(received.count == 1 && !reply.more);
    ck_assert_str_eq(view_entry_name((const struct view_entry *)reply.entries), "file");
    ck_assert_int_eq(fcntl(received.fds[0], F_GETFL) & O_ACCMODE, O_RDONLY);
    ck_assert_int_eq(ask(VIEW_OPEN_FOLDER, "/shown/.."), -EINVAL);
    view_destroy(view);
}
END_TEST

TEST(a_mount_is_never_opened_ahead)
{
    start(VIEW_ON_DEMAND);
    ck_assert_int_eq(ask(VIEW_OPEN_FOLDER, "/shown/inner"), -EPERM);
    ck_assert_int_eq(received.count, 0);
    view_destroy(view);
}
END_TEST
