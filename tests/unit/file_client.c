/* The client of file requests, against a sentry that the test plays. */
#include "host/library/files/client.h"
#include "tests/support/test.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct file_client client;
static struct control_message message;
static int sentry;

static void begin(enum file_operation operation, uint64_t limit)
{
    int ends[2];
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    client = (struct file_client){.channel = ends[0], .listing_room = 200};
    sentry = ends[1];
    ck_assert_int_eq(file_client_begin(&client, operation, (struct file_request){.limit = limit}, "a", NULL),
                     0);
}

static int after(uint32_t kind, uint32_t detail, uint64_t size, const char *body)
{
    control_fill(&message, (struct control_header){kind, detail, size}, body, strlen(body));
    ck_assert_int_eq(control_send(sentry, &message, 0), 0);
    return file_client_next(&client, 0);
}

static int after_entry(enum file_event event, const char *path)
{
    struct file_entry entry = {.event = event, .path_length = (uint16_t)strlen(path)};
    control_fill(&message, (struct control_header){.kind = FILES_ENTRIES}, &entry, sizeof entry);
    stpcpy(message.body + sizeof entry, path)[1] = '\0';
    message.body_size += strlen(path) + 2;
    ck_assert_int_eq(control_send(sentry, &message, 0), 0);
    return file_client_next(&client, 0);
}

TEST(a_read_ends_well_only_when_it_is_whole)
{
    begin(FILES_READ, 10);
    ck_assert_int_eq(after(CONTROL_FILE, 0644, 3, ""), NEWS_STARTED);
    ck_assert_int_eq(after(CONTROL_DATA, 0, 0, "abc"), NEWS_DATA);
    ck_assert_int_eq(after(CONTROL_DONE, 0, 0, ""), NEWS_ENDED);

    const struct {
        uint32_t kind, detail;
        const char *body;
        int failure;
    } cuts[] = {{CONTROL_DONE, 0, "", -EPROTO},          {CONTROL_DATA, 0, "ab", -EPROTO},
                {CONTROL_DATA, 0, "abcd", -EPROTO},      {CONTROL_DONE, ESTALE, "", -ESTALE},
                {CONTROL_DONE, UINT32_MAX, "", -EPROTO}, {VISIT_PARTED, PARTED_PAUSED, "", -ESHUTDOWN},
                {VISIT_REFUSED, 0, "", -EPROTO}};
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        begin(FILES_READ, 10);
        ck_assert_int_eq(after(CONTROL_FILE, 0644, 3, ""), NEWS_STARTED);
        ck_assert_int_eq(after(cuts[i].kind, cuts[i].detail, 0, cuts[i].body), cuts[i].failure);
        ck_assert_int_eq(after(CONTROL_DONE, 0, 0, ""), cuts[i].failure);
    }
}

TEST(limits_do_not_rely_on_the_sentry)
{
    begin(FILES_READ, 10);
    ck_assert_int_eq(after(CONTROL_FILE, 0644, 11, ""), -EPROTO);

    begin(FILES_LIST, 1);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(after_entry(FILE_PRESENT, "name"), NEWS_ENTRY);
    ck_assert_int_eq(after_entry(FILE_PRESENT, "name"), -EFBIG);

    begin(FILES_STAT, 0);
    ck_assert_int_eq(after_entry(FILE_PRESENT, "/a"), NEWS_ENTRY);
    ck_assert_int_eq(after_entry(FILE_PRESENT, "/a"), -EPROTO);
}

TEST(a_listed_path_stays_inside_its_folder)
{
    const char *paths[] = {"", ".", "..", "../a", "/a", "a/", "a/..", "a/b/c"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        begin(FILES_LIST, 2);
        ck_assert_int_eq(after_entry(FILE_PRESENT, "a/b"), NEWS_ENTRY);
        ck_assert_int_eq(after_entry(FILE_PRESENT, paths[i]), -EPROTO);
    }
}

TEST(a_silent_sentry_meets_the_deadline)
{
    begin(FILES_REMOVE, 0);
    client.deadline = deadline_after(MILLISECOND);
    ck_assert_int_eq(file_client_await(&client), -ETIMEDOUT);

    begin(FILES_REMOVE, 0);
    ck_assert_int_eq(file_client_next(&client, 0), NEWS_NONE);
    ck_assert(file_client_deadline(&client) <= deadline_after(FILES_PATIENCE));

    begin(FILES_WATCH, 1);
    ck_assert_int_eq(after(FILES_ENTRIES, 0, 0, ""), NEWS_STARTED);
    ck_assert_int_eq(file_client_next(&client, 0), NEWS_NONE);
    ck_assert(file_client_deadline(&client) == NEVER);
}

TEST(a_writer_learns_why_the_sentry_hung_up)
{
    begin(FILES_WRITE, 0);
    control_fill(&message, (struct control_header){CONTROL_DONE, ENOSPC, 0}, NULL, 0);
    ck_assert_int_eq(control_send(sentry, &message, 0), 0);
    OK(close(sentry));
    ck_assert_int_eq(file_client_send(&client, (struct control_header){.kind = CONTROL_DATA}, "a", 1, NEVER),
                     -ENOSPC);
}
