/* A script is what the syscall fuzzer mutates and the scenarios compile to. Any bytes are a script.
 *
 *   script:   options, step...
 *   step:     length of the rest, task, action (two bytes), argument...
 *   argument: a tag, and what that tag needs
 *
 * An action is a syscall's number or an enum action. The task is a thread id if that one is in the guest, and
 * otherwise picks among those that are. Bytes past the end of a step read as zero. */
#pragma once

#include "tests/fuzz/support/mock/machine.h"

enum script_option { OPTION_TRACE = 1, OPTION_CONSOLE = 2, OPTION_COLLECT = 4, OPTION_LITTLE_MEMORY = 8 };

/* What the world does, and what a guest does without a syscall. */
enum action {
    ACTION_WAIT = 496, /* milliseconds */
    ACTION_STORE,      /* to, from, size */
    ACTION_RETURN,     /* from a signal handler */
    ACTION_FAULT,      /* which, address */
    ACTION_TYPE,       /* text, size */
    ACTION_KEY,        /* which signal */
    ACTION_ARRIVE,     /* port */
    ACTION_FEED,       /* enum link_message, data, size */
    ACTION_REFUSE,     /* nth, enum fault_kind */
    ACTION_RELOAD,     /* through a snapshot */
    ACTION_END,
};

enum tag {
    /* Below these, a tag picks a likely value for the argument's kind. */
    TAG_EXTREME = 0xd0, /* and the next few: the ends of integer types */
    TAG_NUMBER = 0xe0,  /* eight bytes */
    TAG_INT,            /* four, signed */
    TAG_DATA,           /* a length and the bytes; the argument points to them, and a NUL follows */
    TAG_RECORD,         /* a count and that many arguments; it points to their values, of eight bytes each */
    TAG_RESULT,         /* how many steps back */
};

enum { TAG_COUNT = TAG_RESULT - TAG_NUMBER + 1, EXTREMES = TAG_NUMBER - TAG_EXTREME };

enum { STEP_HEADER_BYTES = 4, STEP_MAX_BYTES = 256, SCRIPT_MAX_STEPS = 128, RECORD_MAX_FIELDS = 16 };

/* Where a script's bytes and records go, and a part that it leaves to calls. */
enum { SCRIPT_INPUTS = TINY_DATA, SCRIPT_OUTPUT = TINY_DATA + 0x10000 };

struct playback {
    size_t steps, inputs_used;
    long results[SCRIPT_MAX_STEPS];
    int start_error;
    bool struck; /* the fault was reached */
    size_t struck_step;
};

/* A request for the ledger to refuse, counted from the first step or from the machine's start. */
struct planned_fault {
    uint64_t nth; /* or 0 */
    enum fault_kind kind;
    bool at_start;
};

/* Plays it on a machine of its own, which it checks for leaks. */
void script_play(const uint8_t *script, size_t size, struct planned_fault fault, struct playback *playback);

/* For a machine of the caller's: its config, and the steps from `playback->steps` until there have been
 * `steps`. */
struct config script_config(unsigned options);
void script_continue(struct machine *machine, const uint8_t *script, size_t size, size_t steps,
                     struct playback *playback);

/* The size of the step at `offset`, which lies inside the script. */
static inline size_t script_step_size(const uint8_t *script, size_t size, size_t offset)
{
    return MIN((size_t)script[offset] + 1, size - offset);
}

/* Where a step starts, or the script's size if it has too few. */
static inline size_t script_step_offset(const uint8_t *script, size_t size, size_t step)
{
    size_t offset = 1;
    for (; step && offset < size; step--)
        offset += script_step_size(script, size, offset);
    return offset;
}
