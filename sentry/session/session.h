/* The session is the sentry's side of one run: what it gets from the broker, and what it tells it. */
#pragma once

#include "base/control.h"
#include "sentry/kernel.h"

/* Receives kernel->config, all but its strings, and sets kernel->session. Runs before the jail is complete,
 * and before kernel->fs exists. */
int session_open(struct kernel *kernel);

/* Receives the strings, copies the script and the --in files into the working folder, and makes standard
 * input, output and error, of which the caller then owns one reference each. On failure it has called
 * kernel_fail. */
int session_prepare(struct kernel *kernel, struct file *streams[3]);

/* For the report. `target` is the guest's text. */
void session_note_denied(struct kernel *kernel, const char *kind, const char *target);
void session_note_unsupported(struct kernel *kernel, const char *syscall);

/* The row of --summary for a syscall. */
struct call_totals *session_call_totals(struct kernel *kernel, long number);

/* One line for --trace, which is valid JSON. */
void session_trace(struct kernel *kernel, const char *line, size_t length);

/* After the guests are dead: sends the rest of the output, the --out files and kernel->outcome. Also
 * works if only session_open has run. */
void session_close(struct kernel *kernel);

/* After session_close: unwinds and sends kernel->stacks, and frees them. */
void session_send_stacks(struct kernel *kernel);

/* After a crash: sends kernel->outcome alone, as nothing else can be trusted. */
void session_abort(struct kernel *kernel);

/* Frees the session. No task or socket is left to hold a standard stream. */
void session_destroy(struct kernel *kernel);
