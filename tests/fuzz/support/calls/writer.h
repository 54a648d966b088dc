/* Compiles calls that are written in C into a script. */
#pragma once

#include "tests/fuzz/support/calls/script.h"

#include <sys/syscall.h>

enum { SCRIPT_MAX_BYTES = 4096, OUT = SCRIPT_OUTPUT, HAS_RESTORER = 0x04000000 /* SA_RESTORER */ };

struct script {
    uint8_t bytes[SCRIPT_MAX_BYTES];
    size_t size, steps;
    uint8_t task;                    /* that makes the next call */
    long expected[SCRIPT_MAX_STEPS]; /* an error, CALL_PENDING or CALL_FATAL; 0 for any success */
};

struct value {
    enum tag tag;
    uint64_t number; /* or the size, the count of fields, or the step */
    const void *data;
};

static inline struct value value_number(uint64_t number)
{
    return (struct value){TAG_NUMBER, number, NULL};
}

static inline struct value value_text(const char *text)
{
    return (struct value){TAG_DATA, strlen(text), text};
}

static inline struct value value_itself(struct value value)
{
    return value;
}

/* Gives the step's result, for use as a later argument. */
struct value script_append(struct script *script, unsigned action, const struct value *arguments);

static inline unsigned script_action(const struct script *script, size_t step)
{
    size_t offset = script_step_offset(script->bytes, script->size, step);
    return script->bytes[offset + 2] | script->bytes[offset + 3] << 8;
}

#define VALUE(x) \
    _Generic((x), char *: value_text, const char *: value_text, struct value: value_itself, default: value_number)(x)
#define VALUES_OF(a, b, c, d, e, f, g, h, ...)                                         \
    (struct value[])                                                                   \
    {                                                                                  \
        VALUE(a), VALUE(b), VALUE(c), VALUE(d), VALUE(e), VALUE(f), VALUE(g), VALUE(h) \
    }
#define VALUES(...) VALUES_OF(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)

/* Pointers: to eight words, and to an object. */
#define RECORD(...) ((struct value){TAG_RECORD, 8, VALUES(__VA_ARGS__)})
#define OBJECT(type, ...) ((struct value){TAG_DATA, sizeof(type), &(type){__VA_ARGS__}})
#define BYTES(literal) ((struct value){TAG_DATA, sizeof(literal) - 1, literal})

/* These need a `script` in scope. */
#define ACT(action, ...) script_append(script, action, VALUES(0, ##__VA_ARGS__) + 1)
#define CALL(name, ...) script_append(script, SYS_##name, VALUES(0, ##__VA_ARGS__) + 1)
#define GIVES(result, step) (script->expected[(step).number] = (result))
#define BLOCKS(step) GIVES(CALL_PENDING, step)
#define ENDS(step) GIVES(CALL_FATAL, step)
#define AS(tid) (script->task = (tid))

struct scenario {
    const char *name;
    void (*write)(struct script *script);
    uint8_t options;
};

/* Between them, they use each family of syscalls. */
size_t scenario_count(void);
const struct scenario *scenario_compile(size_t index, struct script *script);

/* Each ends with an empty one. */
extern const struct scenario file_scenarios[], socket_scenarios[], task_scenarios[], pending_scenarios[];
