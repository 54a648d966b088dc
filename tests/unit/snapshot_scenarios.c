/* Each scenario gives the same results when its sandbox is saved after every step, whether it then goes on or
 * is restored. */
#include "base/scope.h"
#include "net/state.h"
#include "tests/fuzz/support/calls/writer.h"
#include "tests/support/test.h"

#include <stdio.h>

enum { COMPARED_BYTES = 256 };

struct history {
    struct playback playback;
    char output[SCRIPT_MAX_STEPS][COMPARED_BYTES];
};

typedef void interruption(struct machine *machine);

/* What these write holds no time, and no number of an inode that was made after a restore. */
static bool has_steady_output(unsigned action)
{
    static const unsigned actions[] = {SYS_read,       SYS_recvfrom,   SYS_recvmsg,     SYS_accept,
                                       SYS_accept4,    SYS_getsockopt, SYS_getsockname, SYS_getpeername,
                                       SYS_epoll_wait, SYS_ioctl,      SYS_getcwd,      SYS_readlink,
                                       SYS_getxattr,   SYS_listxattr};
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (action == actions[i])
            return true;
    return false;
}

static void play(const struct script *script, interruption *interrupt, struct history *history)
{
    static struct machine machine;
    *history = (struct history){0};
    struct config config = script_config(script->bytes[0]);
    ck_assert_int_eq(machine_start(&machine, &config), 0);
    for (size_t step = 0; step < script->steps; step++) {
        int tid = script->bytes[script_step_offset(script->bytes, script->size, step) + 1];
        bool compared = has_steady_output(script_action(script, step));
        if (compared && machine_ready(task_find(&machine.kernel, tid)))
            machine_store(task_find(&machine.kernel, tid), OUT, history->output[step], COMPARED_BYTES);
        script_continue(&machine, script->bytes, script->size, step + 1, &history->playback);
        if (compared && machine_ready(task_find(&machine.kernel, tid)))
            (void)task_read_now(task_find(&machine.kernel, tid), history->output[step], OUT, COMPARED_BYTES);
        /* What has just been typed is still with the broker. */
        if (interrupt && script_action(script, step) != ACTION_TYPE)
            interrupt(&machine);
    }
    machine_stop(&machine);
}

/* These read times, memory figures or random bytes. */
static bool reads_what_varies(const char *name)
{
    return !strcmp(name, "process_files") || !strcmp(name, "streams") || !strcmp(name, "console");
}

static int count_differences(size_t index, interruption *interrupt)
{
    static struct history plain, interrupted;
    struct script script;
    const struct scenario *scenario = scenario_compile(index, &script);
    play(&script, NULL, &plain);
    play(&script, interrupt, &interrupted);
    ck_assert_msg(interrupted.playback.steps == script.steps, "%s ended early", scenario->name);
    int differences = 0;
    for (size_t step = 0; step < script.steps; step++) {
        long expected = plain.playback.results[step], result = interrupted.playback.results[step];
        if (reads_what_varies(scenario->name) && result > 0 && expected > 0)
            continue;
        if (result != expected)
            differences += fprintf(stderr, "%s: step %zu gave %ld, not %ld\n", scenario->name, step, result,
                                   expected) > 0;
        else if (memcmp(plain.output[step], interrupted.output[step], COMPARED_BYTES) != 0)
            differences += fprintf(stderr, "%s: step %zu wrote other bytes\n", scenario->name, step) > 0;
    }
    return differences;
}

static void checkpoint(struct machine *machine)
{
    int snapshot = machine_save(machine);
    ck_assert_msg(snapshot >= 0 || machine->kernel.stopping, "%s", machine->problem);
    scope_close(&snapshot);
}

/* A connection to the outside would come back reset. */
static void reload(struct machine *machine)
{
    if (!machine->kernel.net->link_count)
        machine_reload(machine);
}

TEST(saving_changes_no_result)
{
    int differences = 0;
    for (size_t i = 0; i < scenario_count(); i++)
        differences += count_differences(i, checkpoint);
    ck_assert_int_eq(differences, 0);
}

TEST(restoring_changes_no_result)
{
    int differences = 0;
    for (size_t i = 0; i < scenario_count(); i++)
        differences += count_differences(i, reload);
    ck_assert_int_eq(differences, 0);
}
