/* The file that --report names. */
#pragma once

#include "host/broker/result.h"

/* -1 if `path` is NULL, or with a problem. */
int report_open(const char *path, struct problem *problem);

/* Does nothing if `fd` is -1. A failure becomes the result's problem. */
void report_write(int fd, const char *path, struct run_result *result);
