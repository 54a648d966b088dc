/* Sequences of syscalls, from several tasks, against the whole sentry. The mutator works a step at a time and
 * draws on the scenarios, so this target needs no seed files. */
#include "tests/fuzz/support/calls/arguments.h"
#include "tests/fuzz/support/calls/writer.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *data, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct playback playback;
    script_play(data, size, (struct planned_fault){0}, &playback);
    if (!getenv("GLOVEBOX_REFUSE_EACH"))
        return 0;
    struct planned_fault fault = {0};
    do {
        fault.nth++;
        script_play(data, size, fault, &playback);
    } while (playback.struck);
    return 0;
}

struct draft {
    uint8_t *data;
    size_t size, capacity;
    unsigned seed;
};

static size_t below(struct draft *draft, size_t bound)
{
    return (size_t)rand_r(&draft->seed) % bound;
}

/* Where a step starts, or the end. */
static size_t pick_boundary(struct draft *draft, const uint8_t *script, size_t size)
{
    size_t chosen = size, seen = 1;
    for (size_t offset = 1; offset < size; offset += script_step_size(script, size, offset))
        if (!below(draft, ++seen))
            chosen = offset;
    return chosen;
}

static void replace(struct draft *draft, size_t offset, size_t removed, const uint8_t *bytes, size_t added)
{
    if (draft->size - removed + added > draft->capacity)
        return;
    memmove(draft->data + offset + added, draft->data + offset + removed, draft->size - offset - removed);
    memcpy(draft->data + offset, bytes, added);
    draft->size += added - removed;
}

static void borrow_steps(struct draft *draft, const uint8_t *script, size_t size)
{
    size_t start = below(draft, 4) ? pick_boundary(draft, script, size) : 1, end = start;
    for (size_t count = 1 + below(draft, start == 1 ? 16 : 3); count && end < size; count--)
        end += script_step_size(script, size, end);
    replace(draft, pick_boundary(draft, draft->data, draft->size), 0, script + start, end - start);
}

static void invent_step(struct draft *draft, size_t offset, unsigned action)
{
    while (!signature_of(action)->name)
        action = (unsigned)below(draft, SYSCALL_LIMIT);
    uint8_t step[STEP_HEADER_BYTES + 6] = {sizeof step - 1, (uint8_t)below(draft, 8), (uint8_t)action,
                                           (uint8_t)(action >> 8)};
    for (size_t i = STEP_HEADER_BYTES; i < sizeof step; i++)
        step[i] = (uint8_t)below(draft, TAG_NUMBER);
    replace(draft, offset, 0, step, sizeof step);
}

/* The bytes of one argument, or of a record's head, whose fields follow as arguments. */
static size_t token_size(const uint8_t *token, size_t room)
{
    static const size_t sizes[TAG_COUNT] = {1 + sizeof(uint64_t), 1 + sizeof(int32_t), 2, 2, 2};
    if (token[0] < TAG_NUMBER)
        return 1;
    unsigned form = (token[0] - TAG_NUMBER) % TAG_COUNT;
    return MIN(room, sizes[form] + (TAG_NUMBER + form == TAG_DATA && room > 1 ? token[1] : 0));
}

/* Swaps one argument or field for a likely or an extreme value, and keeps the others in their places. */
static void swap_argument(struct draft *draft, size_t offset, size_t size)
{
    size_t chosen = 0, seen = 0, end = offset + size;
    for (size_t at = offset + STEP_HEADER_BYTES; at < end; at += token_size(draft->data + at, end - at))
        if (!below(draft, ++seen))
            chosen = at;
    if (!seen)
        return;
    size_t removed = token_size(draft->data + chosen, end - chosen);
    uint8_t tag =
        (uint8_t)(below(draft, 3) ? below(draft, TAG_NUMBER) : TAG_EXTREME + below(draft, EXTREMES));
    replace(draft, chosen, removed, &tag, 1);
    draft->data[offset] = (uint8_t)(size - removed);
}

static void alter_step(struct draft *draft, size_t offset, size_t size)
{
    uint8_t step[STEP_MAX_BYTES] = {0};
    memcpy(step, draft->data + offset, size);
    size_t body = MAX(size, STEP_HEADER_BYTES + 1) - STEP_HEADER_BYTES;
    if (!below(draft, 8))
        step[1] = (uint8_t)below(draft, 8);
    else
        body =
            LLVMFuzzerMutate(step + STEP_HEADER_BYTES, body, MIN(body + 8, sizeof step - STEP_HEADER_BYTES));
    step[0] = (uint8_t)(STEP_HEADER_BYTES + body - 1);
    replace(draft, offset, size, step, STEP_HEADER_BYTES + body);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    static struct script scenario;
    struct draft draft = {data, size, capacity, seed};
    size_t way = below(&draft, 100);
    if (size < STEP_HEADER_BYTES || way < 16)
        scenario_compile(below(&draft, scenario_count()), &scenario);
    if (size < STEP_HEADER_BYTES || way < 2) {
        replace(&draft, 0, size, scenario.bytes, MIN(scenario.size, capacity));
        return draft.size;
    }

    size_t offset = pick_boundary(&draft, data, size);
    size_t step = offset < size ? script_step_size(data, size, offset) : 0;
    if (way < 16)
        borrow_steps(&draft, scenario.bytes, scenario.size);
    else if (way < 18)
        data[0] = (uint8_t)below(&draft, 16);
    else if (way < 21)
        invent_step(&draft, offset, ACTION_REFUSE);
    else if (way < 24)
        invent_step(&draft, offset, ACTION_RELOAD);
    else if (way < 40 || !step)
        invent_step(&draft, offset, (unsigned)below(&draft, SYSCALL_LIMIT));
    else if (way < 47)
        replace(&draft, offset, step, data, 0);
    else if (way < 80)
        swap_argument(&draft, offset, step);
    else
        alter_step(&draft, offset, step);
    return draft.size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *data, size_t capacity, unsigned seed)
{
    struct draft draft = {data, MIN(first_size, capacity), capacity, seed};
    memcpy(data, first, draft.size);
    if (draft.size && second_size)
        borrow_steps(&draft, second, second_size);
    return draft.size;
}
