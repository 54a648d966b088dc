/* The broker's control channel, with the test in the place of a sentry that may lie. */
#include "base/scope.h"
#include "host/broker/receiver.h"
#include "tests/support/test.h"

#include <cjson/cJSON.h>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct loop loop;
static struct receiver receiver;
static struct run_result result;
static int channel[2];

static void start(void)
{
    static struct job job = {.limits = {.memory = MIB, .files = 100}, .out_path = "out", .trace_fd = -1};
    if (receiver.loop)
        receiver_finish(&receiver);
    result_free(&result);
    memset(&receiver, 0, sizeof receiver);
    memset(&result, 0, sizeof result);
    mkdir("out", 0755);
    job.out_fd = OK(open("out", O_PATH));
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel));
    receiver_start(&receiver, &loop, channel[0], &job, &result);
}

static void send_message(struct control_header header, const void *body, size_t size)
{
    static struct control_message message;
    control_fill(&message, header, body, size);
    ck_assert_int_eq(control_send(channel[1], &message, 0), 0);
    loop_wait(&loop, 0);
}

static void send_text(enum control_kind kind, uint64_t size, const char *text)
{
    send_message((struct control_header){.kind = kind, .size = size}, text, strlen(text));
}

static void send_outcome(struct outcome outcome)
{
    send_message((struct control_header){.kind = CONTROL_OUTCOME}, &outcome, sizeof outcome);
}

static void start_collecting(void)
{
    start();
    send_outcome((struct outcome){.status = RUN_EXITED});
}

static void send_file(const char *name, const char *text)
{
    send_text(CONTROL_FILE, strlen(text), name);
    send_text(CONTROL_DATA, 0, text);
}

static void assert_holds(const char *path, const char *expected)
{
    char text[128];
    ck_assert(path_read_text(path, text, sizeof text));
    ck_assert_str_eq(text, expected);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

static void assert_refused(void)
{
    ck_assert_int_eq(receiver.phase, PHASE_BROKEN);
    ck_assert_int_eq(result_exit_status(&result), STATUS_FAILED);
}

TEST(files_land_in_their_folders)
{
    start_collecting();
    send_file("a/b/one", "1");
    send_file("a/two", "22");
    send_text(CONTROL_FOLDER, 0, "ab");
    send_text(CONTROL_FILE, 0, "empty");
    send_text(CONTROL_DONE, 0, "");
    ck_assert_int_eq(receiver.phase, PHASE_DONE);
    assert_holds("out/a/b/one", "1");
    assert_holds("out/a/two", "22");
    assert_holds("out/empty", "");
    ck_assert(path_is_folder("out/ab"));
    ck_assert_int_eq(count_entries("out"), 3);
}
END_TEST

TEST(names_that_could_leave_the_folder_are_refused)
{
    struct path absolute = path_absolute("canary");
    const char *names[] = {"../canary", "a/../../canary", absolute.text, "",     ".",
                           "..",        "a//b",           "a/",          "a/./b"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        start_collecting();
        send_text(i % 2 ? CONTROL_FILE : CONTROL_FOLDER, 0, names[i / 2]);
        assert_refused();
    }
    start_collecting();
    send_message((struct control_header){.kind = CONTROL_FILE}, "a\0b", 3);
    assert_refused();
    ck_assert_int_eq(count_entries("."), 1);
    ck_assert_int_eq(count_entries("out"), 0);
}
END_TEST

TEST(links_in_the_folder_are_not_followed)
{
    start_collecting();
    OK(mkdir("elsewhere", 0755));
    OK(symlink("../elsewhere", "out/folder"));
    OK(symlink("../elsewhere/canary", "out/file"));
    send_file("folder/canary", "x");
    send_file("file", "y");
    ck_assert_int_eq(count_entries("elsewhere"), 0);
    assert_holds("out/file", "y");
    ck_assert_int_eq(result.left.files[0].reason, LEFT_UNWRITABLE);
    ck_assert_int_eq(result_exit_status(&result), STATUS_FAILED);
}
END_TEST

TEST(sizes_are_held_to_what_was_announced_and_allowed)
{
    start_collecting();
    send_text(CONTROL_FILE, 101, "large");
    assert_refused();

    start_collecting();
    send_text(CONTROL_FILE, 1, "small");
    send_text(CONTROL_DATA, 0, "more");
    assert_refused();

    start_collecting();
    send_text(CONTROL_DATA, 0, "stray");
    assert_refused();
    ck_assert_int_eq(count_entries("out"), 0);
}
END_TEST

TEST(an_unfinished_file_leaves_the_old_one)
{
    start_collecting();
    send_file("table", "good");
    send_text(CONTROL_FILE, 10, "table");
    send_text(CONTROL_DONE, 0, "");
    assert_refused();
    receiver_finish(&receiver);
    assert_holds("out/table", "good");
    ck_assert_int_eq(count_entries("out"), 1);
}
END_TEST

TEST(impossible_outcomes_and_stray_messages_are_refused)
{
    const struct outcome outcomes[] = {{.status = 99},
                                       {.status = RUN_EXITED, .code = 256},
                                       {.status = RUN_SIGNALED, .code = 0},
                                       {.status = RUN_ERROR, .code = 0},
                                       {.platform = 7},
                                       {.cpu = -1}};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        start();
        send_outcome(outcomes[i]);
        assert_refused();
    }
    for (uint32_t kind = 0; kind <= CONTROL_DONE + 1; kind++) {
        start();
        send_text(kind, 0, "x");
        assert_refused();
    }
}
END_TEST

TEST(the_report_is_bounded_and_holds_guest_text_as_text)
{
    start();
    const struct control_header note = {.kind = CONTROL_NOTE, .detail = NOTE_DENIED};
    struct tally_entry entry = {2, "dns", "a\"\n\xff"};
    send_message(note, &entry, sizeof entry);
    send_message(note, &entry, sizeof entry);
    memset(entry.target, 'x', sizeof entry.target);
    for (int i = 0; i < 3 * TALLY_MAX; i++) {
        snprintf(entry.kind, sizeof entry.kind, "%d", i);
        send_message(note, &entry, sizeof entry);
    }
    send_outcome((struct outcome){.status = RUN_SIGNALED, .code = SIGSEGV, .peak_memory = (1ULL << 53) + 1});

    AUTO_FREE char *text = result_report(&result);
    ck_assert_ptr_nonnull(strstr(text, "\"status\":\"signaled\",\"exit_code\":null,\"signal\":11,"));
    ck_assert_ptr_nonnull(strstr(text, "\"peak_memory_bytes\":9007199254740993,"));
    ck_assert_ptr_nonnull(strstr(text, "{\"kind\":\"dns\",\"target\":\"a\\\"\\n\\\\xff\",\"count\":4}"));
    ck_assert_ptr_nonnull(strstr(text, "\"target\":\"(others)\",\"count\":402}"));
    cJSON *report = cJSON_Parse(text);
    ck_assert_int_eq(cJSON_GetArraySize(cJSON_GetObjectItem(report, "denied")), TALLY_MAX + 1);
    cJSON_Delete(report);
}
END_TEST

static void start_stack(void)
{
    start();
    send_outcome((struct outcome){.status = RUN_SIGNALED, .code = SIGSEGV});
    send_message((struct control_header){.kind = CONTROL_DONE, .size = 1}, NULL, 0);
    send_message((struct control_header){.kind = CONTROL_STACK}, &(struct stack_owner){0},
                 sizeof(struct stack_owner));
    ck_assert(receiver.stacks_due);
}

static void assert_outcome_stands(void)
{
    ck_assert(!receiver.stacks_due);
    ck_assert_int_eq(receiver.phase, PHASE_DONE);
    ck_assert_int_eq(result_exit_status(&result), STATUS_SIGNAL_BASE + SIGSEGV);
}

TEST(a_sentry_that_crashes_while_unwinding_leaves_the_outcome)
{
    start_stack();
    send_outcome((struct outcome){.status = RUN_ERROR, .code = STATUS_FAILED});
    assert_outcome_stands();

    start_stack();
    close(channel[1]);
    loop_wait(&loop, 0);
    assert_outcome_stands();
}

TEST(frames_are_bounded_in_number_and_length)
{
    start_stack();
    struct stack_frame frame;
    memset(&frame, 'x', sizeof frame);
    for (int i = 0; i <= MAX_FRAMES_LISTED; i++)
        send_message((struct control_header){.kind = CONTROL_FRAME}, &frame, sizeof frame);
    assert_outcome_stands();
    const struct frame_list *list = &result.stacks.threads[0]->lists[FRAME_PYTHON];
    ck_assert_uint_eq(list->count, MAX_FRAMES_LISTED);
    ck_assert_uint_eq(strlen(list->frames[0].file), sizeof frame.file - 1);
}
