/* A job's standard input, output and error: three pipes whose far ends are its client. Those that are
 * terminals for the client are slave files of a console instead, and with JOB_PTY all are one pty's slave.
 *
 * Small writes gather in one message, which leaves when it is full, after a short delay, when the guest looks
 * for input, and at the end. The files may outlast the job, and then take output and give no input. */
#pragma once

#include "sentry/jobs/job.h"

struct standard_streams;

/* Sets job->streams, with no client attached. The caller owns one reference to each file that it has set,
 * even after a failure. */
int streams_create(struct job *job, struct file *files[3]);

/* Borrows the channel until streams_detach. */
void streams_attach(struct standard_streams *all, int channel);
void streams_detach(struct standard_streams *all);

/* Whether the client rests (see base/visit.h), and a parting with it if it does. */
bool streams_resting(const struct standard_streams *all);
void streams_dismiss_resting(struct standard_streams *all);

/* Takes in whatever the client has sent so far. */
void streams_catch_up(struct standard_streams *all);

/* Sends what the channel has room for. True if nothing is left for an attached client. */
bool streams_flush(struct standard_streams *all);

/* The command has ended: from now on output is dropped, and input is at its end. */
void streams_end(struct standard_streams *all);

/* The same, and drops the output that has not been sent. */
void streams_drop_backlog(struct standard_streams *all);

/* The job lets go of them, and its terminal hangs up. */
void streams_close(struct standard_streams *all);

/* The console or the pty, or NULL. */
struct terminal *streams_terminal(const struct standard_streams *all);

/* The bytes lost while no client was attached, and the input records taken from the last one that was. */
uint64_t streams_dropped(const struct standard_streams *all);
uint64_t streams_inputs_taken(const struct standard_streams *all);

bool streams_input_ended(const struct standard_streams *all);
