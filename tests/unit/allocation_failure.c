/* Refuses each request to the ledger in turn. The machine panics if anything has leaked when it stops. */
#include "tests/fuzz/support/calls/writer.h"
#include "tests/support/test.h"

#include <stdio.h>

static bool as_expected(long result, long expected)
{
    return expected ? result == expected : result >= 0;
}

/* What Linux can answer when memory is short. */
static bool means_no_memory(unsigned action, long result)
{
    switch (action) {
    case SYS_execve:
    case SYS_execveat:
        return result == -ENOMEM || result == CALL_FATAL; /* past the point of no return */
    case SYS_connect:
        return result == -ENOMEM || result == -ENOBUFS ||
               result == CALL_PENDING; /* a link tries again later */
    case SYS_fcntl:
    case SYS_flock:
        return result == -ENOMEM || result == -ENOLCK;
    case SYS_rt_sigqueueinfo:
    case SYS_timer_create:
    case SYS_mlock:
    case SYS_madvise:
        return result == -ENOMEM || result == -EAGAIN;
    default:
        return result == -ENOMEM || result == -ENOBUFS || result == -ENOSPC;
    }
}

TEST(scenarios_work_when_nothing_is_refused)
{
    int wrong = 0;
    for (size_t i = 0; i < scenario_count(); i++) {
        struct script script;
        struct playback playback;
        const char *name = scenario_compile(i, &script)->name;
        script_play(script.bytes, script.size, (struct planned_fault){0}, &playback);
        ck_assert_msg(playback.steps == script.steps, "%s ended at step %zu", name, playback.steps);
        for (size_t step = 0; step < script.steps; step++)
            if (!as_expected(playback.results[step], script.expected[step]))
                wrong += fprintf(stderr, "%s: step %zu gave %ld\n", name, step, playback.results[step]) > 0;
    }
    ck_assert_int_eq(wrong, 0);
}

/* A call may also do without: it is cut short, or drops a notification. */
static void refuse_each_request(enum fault_kind kind)
{
    size_t errors = 0;
    int wrong = 0;
    for (size_t i = 0; i < scenario_count(); i++) {
        struct script script;
        const char *name = scenario_compile(i, &script)->name;
        for (uint64_t nth = 1;; nth++) {
            struct playback playback;
            script_play(script.bytes, script.size, (struct planned_fault){nth, kind, false}, &playback);
            if (!playback.struck)
                break;
            size_t step = playback.struck_step;
            long result = playback.results[step];
            if (means_no_memory(script_action(&script, step), result))
                errors++;
            else if (!as_expected(result, script.expected[step]))
                wrong +=
                    fprintf(stderr, "%s: refusal %lu made step %zu give %ld\n", name, nth, step, result) > 0;
        }
    }
    ck_assert_uint_gt(errors, 200);
    ck_assert_int_eq(wrong, 0);
}

TEST(one_refused_request_fails_its_call_and_leaks_nothing)
{
    refuse_each_request(FAULT_ONCE);
}

TEST(memory_running_out_fails_the_call_and_leaks_nothing)
{
    refuse_each_request(FAULT_EXHAUST);
}

TEST(a_start_that_runs_out_of_memory_leaks_nothing)
{
    const uint8_t options = OPTION_CONSOLE | OPTION_COLLECT;
    size_t failures = 0;
    for (uint64_t nth = 1;; nth++) {
        struct playback playback;
        script_play(&options, 1, (struct planned_fault){nth, FAULT_ONCE, true}, &playback);
        if (!playback.struck)
            break;
        failures += playback.start_error != 0;
    }
    ck_assert_uint_gt(failures, 100);
}
