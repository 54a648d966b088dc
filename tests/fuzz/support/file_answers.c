#include "tests/fuzz/support/file_answers.h"

#include "host/broker/writer.h"
#include "host/library/files/client.h"
#include "tests/fuzz/support/broker_files.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
    struct file_client client;
    struct writer writer;
    struct run_result result;
    uint64_t bytes, entries;
} taken;

/* Most messages have a sound header, and entries whose lengths are right, so that the later checks are met.
 */
static void send_answer(int channel, struct input bytes)
{
    static const uint32_t kinds[] = {FILES_ENTRIES, CONTROL_FILE, CONTROL_DATA, CONTROL_FOLDER,
                                     CONTROL_LEFT,  CONTROL_DONE, VISIT_PARTED, VISIT_REFUSED};
    static struct control_message message;
    uint64_t choice = input_number(&bytes, 1);
    bytes.size = MIN(bytes.size, 2 * KIB);
    if (choice >= 0xf0) {
        (void)send(channel, bytes.data, bytes.size, 0);
        return;
    }
    message.header.kind = kinds[choice % COUNT_OF(kinds)];
    message.header.detail = (uint32_t)input_number(&bytes, 1);
    message.header.size = input_number(&bytes, 1);
    control_fill(&message, message.header, bytes.data, bytes.size);
    if (message.header.kind == FILES_ENTRIES && choice & 8) {
        struct file_entry entry = {.event = (uint16_t)message.header.detail,
                                   .path_length = (uint16_t)bytes.size};
        char *end = mempcpy(mempcpy(message.body, &entry, sizeof entry), bytes.data, bytes.size);
        memset(end, 0, 2);
        message.body_size += sizeof entry + 2;
    }
    (void)control_send(channel, &message, 0);
}

static void check_entry(const struct file_client *client)
{
    MUST(strlen(client->path) < PATH_MAX && strlen(client->target) < PATH_MAX);
    MUST(client->operation != FILES_STAT || !taken.entries++);
    if (client->operation == FILES_STAT || client->entry.event == FILE_EVENTS_LOST)
        return;
    struct path inside = path_format("/top/%s", client->path);
    MUST(client->path[0] && !strcmp(path_resolve("/top", client->path).text, inside.text));
}

/* False once the request is over. */
static bool take_news(struct file_client *client)
{
    for (;;) {
        int news = file_client_next(client, 0);
        if (news == NEWS_NONE)
            return true;
        if (news == NEWS_DATA)
            MUST((taken.bytes += client->message.body_size) <= client->limit);
        if (news == NEWS_ENTRY)
            check_entry(client);
        if (news == NEWS_EXPORTED && writer_accept(&taken.writer, &client->message) < 0)
            return false;
        if (news == NEWS_ENDED)
            MUST(taken.bytes == client->size && !client->sending && client->operation != FILES_WATCH);
        if (news < 0 || news == NEWS_ENDED) {
            MUST(news >= -EHWPOISON && file_client_next(client, 0) == news);
            return false;
        }
    }
}

void answer_file_client(struct input input)
{
    int ends[2];
    MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
    memset(&taken, 0, sizeof taken);
    enum file_operation operation = input_number(&input, 1) % (FILES_EXPORT + 1);
    struct limits limits = {.memory = MIB, .files = input_number(&input, 1)};
    writer_start(&taken.writer, broker_files_open_out(), "out", &limits, &taken.result);
    taken.writer.as_copy = true;
    struct file_client *client = &taken.client;
    client->channel = ends[0];
    client->listing_room = 4 * KIB;
    MUST(!file_client_begin(client, operation, (struct file_request){.limit = limits.files}, "path", NULL));

    do
        send_answer(ends[1], input_until(&input, "~~"));
    while (take_news(client) && input.size);
    close(ends[1]);
    MUST(!take_news(client));
    close(ends[0]);
    writer_finish(&taken.writer);
    broker_files_close_out(limits.files);
    result_free(&taken.result);
}
