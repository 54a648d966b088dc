/* The guest's standard input, output and error: three pipes whose far ends are the broker. Those that
 * are terminals for the caller are slave files of a console instead.
 *
 * Small writes gather in one message, which leaves when it is full, after a short delay, before a request
 * for input, and at the end. The streams last as long as the sentry. */
#pragma once

#include "sentry/kernel.h"

struct standard_streams;

/* NULL when memory is short. Otherwise the caller owns one reference to each file. */
struct standard_streams *streams_create(struct kernel *kernel, int channel, struct file *files[3]);

void streams_flush(struct standard_streams *all);

/* Its files have been closed. */
void streams_destroy(struct standard_streams *all);
