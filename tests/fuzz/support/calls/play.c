#include "tests/fuzz/support/calls/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { MAX_DEPTH = 3, MAX_WAITS = 3, INPUT_ALIGNMENT = 16 };

struct player {
    struct machine *machine;
    struct playback *playback;
    struct task *task;
    const uint8_t *next, *end; /* of the step */
    bool fault_planned;        /* so the script chooses none */
};

static uint64_t take(struct player *player, size_t size)
{
    uint64_t value = 0;
    size = MIN(size, (size_t)(player->end - player->next));
    memcpy(&value, player->next, size);
    player->next += size;
    return value;
}

static guest_addr place(struct player *player, const void *bytes, size_t size)
{
    size_t *used = &player->playback->inputs_used;
    if (*used + size + INPUT_ALIGNMENT > SCRIPT_OUTPUT - SCRIPT_INPUTS)
        *used = 0;
    guest_addr address = SCRIPT_INPUTS + *used;
    machine_store(player->task, address, bytes, size);
    *used += (size / INPUT_ALIGNMENT + 1) * INPUT_ALIGNMENT;
    return address;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static uint64_t take_argument(struct player *player, enum kind kind, int depth)
{
    unsigned tag = (unsigned)take(player, 1);
    if (tag < TAG_EXTREME && kind == KIND_PATH)
        return place(player, likely_path(tag), strlen(likely_path(tag)) + 1);
    if (tag < TAG_NUMBER)
        return likely_number(kind, tag);

    switch (TAG_NUMBER + (tag - TAG_NUMBER) % TAG_COUNT) {
    case TAG_NUMBER:
        return take(player, sizeof(uint64_t));
    case TAG_INT:
        return (uint64_t)(int32_t)take(player, sizeof(int32_t));
    case TAG_DATA: {
        uint8_t bytes[STEP_MAX_BYTES] = {0};
        size_t size = take(player, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)take(player, 1);
        return place(player, bytes, size + 1);
    }
    case TAG_RECORD: {
        uint64_t fields[RECORD_MAX_FIELDS];
        size_t count = depth < MAX_DEPTH ? take(player, 1) % (RECORD_MAX_FIELDS + 1) : 0;
        for (size_t i = 0; i < count; i++)
            fields[i] = take_argument(player, KIND_ANY, depth + 1);
        return place(player, fields, count * sizeof *fields);
    }
    default: {
        size_t steps = player->playback->steps, back = take(player, 1);
        return steps ? (uint64_t)player->playback->results[steps - 1 - (back + steps - 1) % steps] : 0;
    }
    }
}

static struct task *pick_task(struct kernel *kernel, unsigned choice)
{
    struct task *named = task_find(kernel, (int)choice);
    if (machine_ready(named))
        return named;
    struct task *ready[UINT8_MAX];
    size_t count = 0;
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node)
        if (machine_ready(task) && count < COUNT_OF(ready))
            ready[count++] = task;
    return count ? ready[choice % count] : NULL;
}

/* When every task is blocked, time passes and a line is typed. */
static struct task *await_task(struct machine *machine, unsigned choice)
{
    struct kernel *kernel = &machine->kernel;
    for (int waits = 0; !kernel->stopping; waits++) {
        struct task *task = pick_task(kernel, choice);
        if (task || waits == MAX_WAITS)
            return task;
        mock_broker_type("\n", 1);
        machine_wait(machine, 100 * SECOND);
    }
    return NULL;
}

static struct event fault_event(uint64_t which, guest_addr address)
{
    static const struct event events[] = {{.kind = EVENT_FAULT, .signal = SIGSEGV, .code = SEGV_MAPERR},
                                          {.kind = EVENT_FAULT, .signal = SIGBUS, .code = BUS_ADRERR},
                                          {.kind = EVENT_FAULT, .signal = SIGFPE, .code = FPE_INTDIV},
                                          {.kind = EVENT_FOREIGN_SYSCALL},
                                          {.kind = EVENT_INTERRUPT},
                                          {.kind = EVENT_LOST}};
    struct event event = events[which % COUNT_OF(events)];
    event.address = address;
    return event;
}

struct bytes {
    char data[PAGE_BYTES];
    size_t size;
};

static struct bytes load(struct task *task, guest_addr from, size_t size)
{
    struct bytes bytes = {.size = MIN(size, sizeof bytes.data)};
    (void)task_read_now(task, bytes.data, from, bytes.size);
    return bytes;
}

static long act(struct player *player, unsigned action, const uint64_t *arguments)
{
    static const int keys[] = {SIGINT, SIGTSTP, SIGQUIT, SIGCONT};
    struct machine *machine = player->machine;
    struct task *task = player->task;
    struct bytes bytes;
    switch (action) {
    case ACTION_WAIT:
        machine_wait(machine, (nanoseconds)(arguments[0] % MIB) * MILLISECOND);
        break;
    case ACTION_STORE:
        bytes = load(task, arguments[1], arguments[2]);
        machine_store(task, arguments[0], bytes.data, bytes.size);
        break;
    case ACTION_RETURN:
        context_registers(task->context)->rsp += sizeof(guest_addr);
        return machine_call(machine, task, SYS_rt_sigreturn, arguments);
    case ACTION_FAULT:
        machine_raise(machine, task, fault_event(arguments[0], arguments[1]));
        break;
    case ACTION_TYPE:
        bytes = load(task, arguments[0], arguments[1]);
        mock_broker_type(bytes.data, bytes.size);
        break;
    case ACTION_KEY:
        mock_broker_signal(keys[arguments[0] % COUNT_OF(keys)]);
        break;
    case ACTION_ARRIVE:
        mock_broker_arrive((uint16_t)arguments[0]);
        break;
    case ACTION_FEED:
        bytes = load(task, arguments[1], arguments[2]);
        mock_broker_feed((enum link_message)(arguments[0] % 8), bytes.data, bytes.size);
        break;
    case ACTION_REFUSE:
        if (!player->fault_planned)
            faults_arm(arguments[0], arguments[1] % 2 ? FAULT_EXHAUST : FAULT_ONCE);
        break;
    case ACTION_RELOAD:
        machine_reload(machine);
        break;
    default:
        return machine_call(machine, task, action, arguments);
    }
    machine_settle(machine);
    return 0;
}

static long play_step(struct player *player, bool shown)
{
    unsigned action = (unsigned)take(player, 2) % SYSCALL_LIMIT;
    const struct signature *signature = signature_of(action);
    uint64_t arguments[6] = {0};
    for (size_t i = 0; i < signature->count; i++)
        arguments[i] = take_argument(player, signature->kinds[i], 0);
    if (shown) {
        (void)fprintf(stderr, "%zu: [%d] %s", player->playback->steps, player->task->tid,
                      signature->name ?: "?");
        for (size_t i = 0; i < signature->count; i++) {
            struct bytes text = load(player->task, arguments[i], signature->kinds[i] == KIND_PATH ? 64 : 0);
            (void)fprintf(stderr, " %#lx%s%.64s", arguments[i], text.size ? ":" : "", text.data);
        }
    }
    long result = act(player, action, arguments);
    bool any_result = action == SYS_rt_sigreturn || action == ACTION_RETURN;
    if (!any_result && result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK)
        panic("the guest got the internal error %ld", result);
    if (shown)
        (void)fprintf(stderr, result <= CALL_FATAL ? " ...\n" : " = %ld\n", result);
    return result;
}

struct config script_config(unsigned options)
{
    struct config config = machine_default_config();
    config.trace = options & OPTION_TRACE;
    config.collect = options & OPTION_COLLECT;
    if (options & OPTION_CONSOLE)
        config.console.streams = 1 << STREAM_STDIN | 1 << STREAM_STDOUT;
    if (options & OPTION_LITTLE_MEMORY)
        config.limits.memory = 512 * KIB;
    return config;
}

static void play_steps(struct player *player, const uint8_t *script, size_t size, size_t last)
{
    struct playback *playback = player->playback;
    bool shown = getenv("GLOVEBOX_SHOW_STEPS");
    size_t offset = script_step_offset(script, size, playback->steps);
    for (; offset < size && playback->steps < MIN(last, SCRIPT_MAX_STEPS); playback->steps++) {
        player->next = script + offset + 1;
        offset += script_step_size(script, size, offset);
        player->end = script + offset;
        player->task = await_task(player->machine, (unsigned)take(player, 1));
        if (!player->task)
            return;
        playback->results[playback->steps] = play_step(player, shown);
        if (faults_struck() && !playback->struck) {
            playback->struck = true;
            playback->struck_step = playback->steps;
        }
    }
}

void script_continue(struct machine *machine, const uint8_t *script, size_t size, size_t steps,
                     struct playback *playback)
{
    play_steps(&(struct player){.machine = machine, .playback = playback}, script, size, steps);
}

void script_play(const uint8_t *script, size_t size, struct planned_fault fault, struct playback *playback)
{
    static struct machine machine;
    *playback = (struct playback){0};
    struct player player = {.machine = &machine, .playback = playback, .fault_planned = fault.nth};
    struct config config = script_config(size ? script[0] : 0);
    faults_arm(fault.at_start ? fault.nth : 0, fault.kind);
    playback->start_error = machine_start(&machine, &config);
    playback->struck = faults_struck();
    faults_arm(fault.at_start ? 0 : fault.nth, fault.kind);
    if (!playback->start_error)
        play_steps(&player, script, size, SCRIPT_MAX_STEPS);
    machine_stop(&machine);
}
