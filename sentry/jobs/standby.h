/* The sentry's side of base/standby.h. */
#pragma once

#include "fs/synthetic.h"
#include "sentry/jobs/job.h"

/* A read of STANDBY_PATH. It blocks until the reader's process has been adopted. */
int standby_await_command(struct caller *reader, struct synthetic_text *text);

/* Whether there is a standby that may run the job. One that can never be used is killed. */
bool standby_offer(struct job *job);

/* Takes the place of task_start_command, after standby_offer. */
int standby_adopt(struct job *job, struct file *const streams[3], struct fs_context *folder);
