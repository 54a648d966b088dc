#include "tests/fuzz/support/calls/writer.h"

#include "tests/fuzz/support/calls/arguments.h"

static void put_bytes(struct script *script, const void *bytes, size_t size)
{
    ASSERT(size <= sizeof script->bytes - script->size);
    memcpy(script->bytes + script->size, bytes, size);
    script->size += size;
}

static void put(struct script *script, uint64_t number, size_t size)
{
    put_bytes(script, &number, size);
}

static void put_number(struct script *script, enum kind kind, uint64_t number)
{
    for (unsigned choice = 0; choice < TAG_NUMBER && kind != KIND_PATH; choice++) {
        if (likely_number(kind, choice) == number) {
            put(script, choice, 1);
            return;
        }
    }
    bool small = (uint64_t)(int32_t)number == number;
    put(script, small ? TAG_INT : TAG_NUMBER, 1);
    put(script, number, small ? sizeof(int32_t) : sizeof number);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a scenario's records */
static void put_value(struct script *script, enum kind kind, const struct value *value)
{
    if (value->tag == TAG_NUMBER) {
        put_number(script, kind, value->number);
        return;
    }
    put(script, value->tag, 1);
    put(script, value->tag == TAG_RESULT ? script->steps - value->number : value->number, 1);
    if (value->tag == TAG_DATA)
        put_bytes(script, value->data, value->number);
    for (size_t i = 0; value->tag == TAG_RECORD && i < value->number; i++)
        put_value(script, KIND_ANY, (const struct value *)value->data + i);
}

struct value script_append(struct script *script, unsigned action, const struct value *arguments)
{
    const struct signature *signature = signature_of(action);
    size_t start = script->size;
    put(script, 0, 1);
    put(script, script->task, 1);
    put(script, action, 2);
    for (size_t i = 0; i < signature->count; i++)
        put_value(script, signature->kinds[i], &arguments[i]);
    ASSERT(signature->name && script->size - start <= STEP_MAX_BYTES && script->steps < SCRIPT_MAX_STEPS);
    script->bytes[start] = (uint8_t)(script->size - start - 1);
    return (struct value){TAG_RESULT, script->steps++, NULL};
}

static const struct scenario *scenario_at(size_t index)
{
    const struct scenario *const families[] = {file_scenarios, socket_scenarios, task_scenarios,
                                               pending_scenarios};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct scenario *scenario = families[i]; scenario->name; scenario++)
            if (!index--)
                return scenario;
    return NULL;
}

size_t scenario_count(void)
{
    size_t count = 0;
    while (scenario_at(count))
        count++;
    return count;
}

const struct scenario *scenario_compile(size_t index, struct script *script)
{
    const struct scenario *scenario = scenario_at(index);
    *script = (struct script){.bytes = {scenario->options}, .size = 1, .task = FIRST_TASK};
    scenario->write(script);
    return scenario;
}
