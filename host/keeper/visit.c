#include "host/keeper/visit.h"

#include "base/scope.h"
#include "host/store/entries.h"

#include <string.h>

static int read_strings(const struct call *call, struct visit *visit)
{
    const struct keeper_answer *answer = &call->answer;
    AUTO_FREE char *text = NULL;
    size_t size;
    /* The host drops the descriptors that this process has no room for. */
    if (call->fds.count != VISIT_FD_COUNT)
        return -EMFILE;
    TRY(read_whole(call->fds.fds[VISIT_FD_STRINGS], &text, &size));
    if (text[0] && !(visit->python = strdup(text)))
        return -ENOMEM;
    for (const char *next = text + strlen(text) + 1; next < text + size; next += strlen(next) + 1) {
        struct strings *list = visit->environment.count < answer->environment_count ? &visit->environment
                               : visit->options.count < answer->option_count        ? &visit->options
                                                                                    : &visit->notices;
        TRY(strings_add(list, "%s", next));
    }
    return 0;
}

int visit_from_call(const struct place *place, struct call *call, struct visit *visit,
                    struct problem *problem)
{
    *visit = (struct visit){.control = -1, .streams = -1, .keeper = -1, .limits = call->answer.limits};
    int result = read_strings(call, visit);
    if (result < 0) {
        visit_close(visit);
        return place_explain(place, result, "use", problem);
    }
    visit->control = call->fds.fds[VISIT_FD_CONTROL];
    visit->streams = call->fds.fds[VISIT_FD_STREAMS];
    visit->keeper = take_fd(&call->link);
    close(call->fds.fds[VISIT_FD_STRINGS]);
    call->fds.count = 0;
    return 0;
}

int sandbox_visit(struct sandbox_name name, struct visit *visit, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_CALL(call);
    TRY(place_find(&place, name, problem));
    TRY(place_open(&place, problem));
    int result = keeper_call(&place, KEEPER_VISIT, &call, problem);
    if (result == ASLEEP) {
        TRY(place_claim(&place, problem));
        result = keeper_wake(&place, KEEPER_VISIT, &call, problem);
    }
    TRY(result);
    return visit_from_call(&place, &call, visit, problem);
}

void visit_close(struct visit *visit)
{
    scope_close(&visit->control);
    scope_close(&visit->streams);
    scope_close(&visit->keeper);
    free(visit->python);
    strings_free(&visit->environment);
    strings_free(&visit->options);
    strings_free(&visit->notices);
    *visit = (struct visit){.control = -1, .streams = -1, .keeper = -1};
}

static void add_row(const struct network_row *row, struct run_result *result)
{
    struct tally *tally = row->denied ? &result->notes[NOTE_DENIED] : &result->network.allowed;
    struct traffic *traffic =
        &result->network.traffic[tally_add(tally, row->entry.kind, row->entry.target, row->entry.count)];
    traffic->failed += row->traffic.failed;
    traffic->sent += row->traffic.sent;
    traffic->received += row->traffic.received;
}

void visit_network(const struct visit *visit, struct run_result *result)
{
    AUTO_FREE struct network_news *news = visit->keeper < 0 ? NULL : malloc(sizeof *news);
    long size = news ? keeper_exchange(visit->keeper, KEEPER_NETWORK, news, sizeof *news, NULL) : 0;
    if (size < (long)offsetof(struct network_news, rows))
        return;
    if (news->hint[0])
        record_hint(&result->network, "%s", news->hint);
    for (size_t i = 0; i < ((size_t)size - offsetof(struct network_news, rows)) / sizeof *news->rows; i++)
        add_row(&news->rows[i], result);
}
