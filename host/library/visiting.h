/* One command in a lasting sandbox, served in this process. In order: open, ask, command_start, turns, leave,
 * conclude. It may be freed at any point, which hangs up. */
#pragma once

#include "host/broker/command.h"
#include "host/keeper/sandboxes.h"

struct visiting {
    char sandbox[STORE_NAME_BYTES];
    struct visit visit;
    bool connected;
    struct limits usual; /* the sandbox's defaults for a command; the CPU time may be LIMIT_DERIVED */
    struct job job;      /* its warnings include the keeper's notices */
    struct loop loop;
    struct command command;
};

/* `result` outlives it, and gets every problem. These three give a negative errno. */
int visiting_open(struct visiting **opened, const char *sandbox, struct run_result *result);

/* The request takes the sandbox's defaults for the limits that it lacks, and outlives the visit. `flags` are
 * enum job_flag bits, and `label` may be NULL. */
int visiting_ask_to_start(struct visiting *visiting, struct request *request,
                          const struct console_setup *console, uint32_t flags, const char *label);
int visiting_ask_to_attach(struct visiting *visiting, struct job_name name, bool take);

/* After asking to attach: whether the answer, which it waits for, is that there is no such job. If so, the
 * visit can ask to start one. */
bool visiting_found_none(struct visiting *visiting, nanoseconds deadline);

/* Hangs up. Output that has come stays in the relay. */
void visiting_leave(struct visiting *visiting);

/* Completes the result. */
void visiting_conclude(struct visiting *visiting);

void visiting_free(struct visiting **freed);

/* Sends a small message without waiting. */
int visit_send(const struct visit *visit, struct control_header header, const void *body, size_t size);
