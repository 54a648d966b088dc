/* /proc/glovebox: the network policy in force, which the broker holds, and the standby's file. */
#include "net/net.h"
#include "sentry/jobs/standby.h"
#include "sentry/procfs/files.h"

enum { MAX_RESTARTS = 8 };

/* A reload between two pieces starts the text again, so that it is never a mixture. */
static int generate_policy(const struct subject *subject, struct synthetic_text *text)
{
    struct egress_answer answer;
    uint32_t generation = 0;
    for (unsigned restarts = 0; restarts < MAX_RESTARTS;) {
        long size = TRY(net_read_policy(subject->kernel->net, text->size, &answer));
        if (text->size && answer.generation != generation) {
            text->size = 0;
            restarts++;
            continue;
        }
        generation = answer.generation;
        synthetic_append(text, answer.text, (size_t)size);
        if (!size || text->failed)
            return 0;
    }
    return -EAGAIN;
}

static int generate_next_command(const struct subject *subject, struct synthetic_text *text)
{
    return standby_await_command(subject->reader, text);
}

const struct entry glovebox_entries[] = {
    GENERATED("policy", generate_policy),
    {.name = "next-command", .mode = S_IFREG | 0444, .unlisted = true, .generate = generate_next_command},
    END_OF_TABLE,
};
