#include "sentry/time/record.h"

#include "sentry/time/interval.h"
#include "sentry/time/posix.h"

#include <limits.h>

static const struct field clock_fields[] = {
    FIELD_WITHIN(struct guest_clock, kind, WALL_CLOCK, THREAD_CLOCK),
    FIELD_WITHIN(struct guest_clock, id, 0, INT_MAX),
    FIELD_ANY(struct guest_clock, user_only),
};

void save_clock(struct saver *saver, const struct guest_clock *clock)
{
    save_fields(saver, clock, clock_fields);
}

struct guest_clock restore_clock(struct restorer *restorer)
{
    struct guest_clock clock = {.resolution = 1};
    restore_fields(restorer, &clock, clock_fields);
    restore_require(restorer, clock.kind != WALL_CLOCK || clock.id == CLOCK_REALTIME ||
                                  clock.id == CLOCK_MONOTONIC || clock.id == CLOCK_BOOTTIME ||
                                  clock.id == CLOCK_TAI);
    return clock;
}

static const struct field countdown_fields[] = {
    FIELD_ANY(struct countdown, running),
    FIELD_ANY(struct countdown, ignores_clock_steps),
    FIELD_WITHIN(struct countdown, expiry, 0, NEVER),
    FIELD_WITHIN(struct countdown, interval, 0, NEVER),
};

void save_countdown(struct saver *saver, const struct countdown *countdown)
{
    save_fields(saver, countdown, countdown_fields);
}

/* It looks at its clock in the loop's first turn, when the clock's process is there. */
void restore_countdown(struct restorer *restorer, struct countdown *countdown)
{
    restore_fields(restorer, countdown, countdown_fields);
    restore_require(restorer, !countdown->ignores_clock_steps || countdown->clock.kind == WALL_CLOCK);
    if (countdown->running)
        timer_start(restorer->loop, &countdown->timer, 0);
}

static const struct field posix_fields[] = {
    FIELD_BYTES(struct posix_timer, signal.info),
    FIELD_WITHIN(struct posix_timer, thread, 0, INT_MAX),
    FIELD_WITHIN(struct posix_timer, overrun, 0, INT_MAX),
};

void save_process_timers(struct saver *saver, const struct process *process)
{
    const struct process_timers *timers = process->timers;
    save_number(saver, timers != NULL);
    if (!timers)
        return;
    for (size_t i = 0; i < COUNT_OF(timers->interval); i++)
        save_countdown(saver, &timers->interval[i].countdown);
    save_countdown(saver, &timers->cpu_limit.countdown);
    save_number(saver, (unsigned)timers->next_id);
    save_number(saver, timers->posix.count);
    TREE_FOR_EACH(timer, &timers->posix, struct posix_timer, node) {
        save_number(saver, timer->node.key);
        save_clock(saver, &timer->countdown.clock);
        save_countdown(saver, &timer->countdown);
        save_fields(saver, timer, posix_fields);
    }
}

static void restore_posix_timer(struct restorer *restorer, struct process *process)
{
    int id = (int)restore_number(restorer, INT_MAX);
    restore_require(restorer, !posix_timer_find(process, id));
    struct posix_timer *timer = restore_made(restorer, posix_timer_add(process, restore_clock(restorer), id));
    process->kernel->signals.queued++;
    restore_countdown(restorer, &timer->countdown);
    restore_fields(restorer, timer, posix_fields);
    restore_require(restorer, !timer->signal.info.si_signo || signal_valid(timer->signal.info.si_signo));
}

void restore_process_timers(struct restorer *restorer, struct process *process)
{
    if (!restore_number(restorer, 1))
        return;
    struct process_timers *timers = restore_made(restorer, process_timers_of(process));
    for (size_t i = 0; i < COUNT_OF(timers->interval); i++)
        restore_countdown(restorer, &timers->interval[i].countdown);
    restore_countdown(restorer, &timers->cpu_limit.countdown);
    timers->next_id = (int)restore_number(restorer, INT_MAX);
    for (size_t left = restore_count(restorer, INT_MAX); left; left--)
        restore_posix_timer(restorer, process);
}
