/* All that the broker knows of a run once it is over. A zeroed result is ready to be filled. Text in it is
 * raw, and may be the guest's. */
#pragma once

#include "base/control.h"
#include "base/tally.h"
#include "host/broker/stacks.h"
#include "host/egress/record.h"
#include "host/text/problem.h"

enum { LEFT_LISTED = 100 };

struct left_file {
    char *path;
    uint64_t size;
    enum left_reason reason;
};

/* As in the report. */
const char *left_reason_name(enum left_reason reason);

/* What --out did not write. All are counted, and the first few listed. */
struct left_files {
    uint64_t count, over_limit;
    size_t listed;
    struct left_file files[LEFT_LISTED];
};

struct run_result {
    struct outcome outcome; /* its message is not used: see `problem` */
    struct problem problem; /* if set, the status is RUN_ERROR */
    nanoseconds wall;
    bool stderr_mid_line;
    struct tally notes[NOTE_LISTS];
    struct egress_record network;
    struct left_files left;
    struct stacks stacks;
    size_t call_count;
    struct call_totals *calls; /* for --summary, the longest served first; NULL without it */
};

static inline enum run_status result_status(const struct run_result *result)
{
    return result->problem.status ? RUN_ERROR : (enum run_status)result->outcome.status;
}

int result_exit_status(const struct run_result *result);

/* The report as JSON, with a final newline. The caller frees it. NULL when memory is short. */
char *result_report(const struct run_result *result);

void result_free(struct run_result *result);
