/* The command line of `run` and `exec`. One table serves the parser and the help. */
#pragma once

#include "host/job/request.h"
#include "host/text/problem.h"

#include <stdio.h>

enum action { ACTION_RUN, ACTION_HELP };

/* `words` is NULL-terminated, and starts at `run` or `exec`. Gives an action, or -1. Options after
 * a bad one are still read, so that a report can be written. */
int options_parse(char *const *words, struct request *request, struct problem *problem);

bool asks_for_help(const char *word);
void options_print_help(FILE *stream);
