/* Glovebox's own lines, which the command shows on standard error. */
#pragma once

#include "host/broker/result.h"

#include <stdio.h>

/* How long a message or a report waits for a reader that takes nothing. */
#define MESSAGE_PATIENCE (500 * MILLISECOND)

/* One line, escaped, after the program's name. */
void print_line(FILE *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Names the limit or the problem that ended the run, and the files that were left. */
void print_how_it_ended(FILE *text, const struct run_result *result, const struct limits *limits);

/* The same two on standard error. */
void say_line(const char *label, const char *text);
void say_how_it_ended(const struct run_result *result, const struct limits *limits);

/* A warning that is dropped if standard error has no room for it. */
void warn_at_once(const char *text);
