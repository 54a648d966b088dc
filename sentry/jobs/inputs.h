/* Puts a command's script and --in files into its working folder. */
#pragma once

#include "sentry/jobs/visit.h"

enum { INPUT_PROBLEM_BYTES = 1024 };

/* Receives entries up to DONE. In a sandbox that had files already, they replace those of the same name. On
 * failure `problem` names the cause. */
int inputs_take(struct visit *visit, struct fs_context *folder, char problem[INPUT_PROBLEM_BYTES]);
