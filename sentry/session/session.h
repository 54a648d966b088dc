/* The session is the sentry's side of CHANNEL_CONTROL: what it gets from the broker or the keeper, and what
 * it tells them. A one-shot sandbox's job is served over it, as a client's is over a visit. */
#pragma once

#include "sentry/kernel.h"

/* Receives kernel->config and any snapshot, and sets kernel->session. Runs before the jail is complete, and
 * before kernel->fs exists. */
int session_open(struct kernel *kernel);

/* The snapshot to start from, or -1. */
int session_snapshot(const struct kernel *kernel);

/* Restores that snapshot, if there is one. Then starts a one-shot sandbox's job, or begins to take the
 * keeper's orders. Where it knows the cause of a failure, it has called kernel_fail. */
int session_start(struct kernel *kernel);

/* Does all the work of SENTRY_VERIFY. */
void session_verify(struct kernel *kernel);

/* After the guests are dead: sends the rest of the output, the --out files and kernel->outcome. Also
 * works if only session_open has run. */
void session_close(struct kernel *kernel);

/* After session_close: unwinds and sends the stacks, and frees them. */
void session_send_stacks(struct kernel *kernel);

/* After a crash: sends kernel->outcome alone, as nothing else can be trusted. */
void session_abort(struct kernel *kernel);

/* Frees the session and the jobs. No task or visit is left. */
void session_destroy(struct kernel *kernel);
