/* A run that has this process to itself, with its signals and its terminal. */
#pragma once

#include "host/broker/result.h"
#include "host/job/request.h"

/* `result` is zeroed, or has a problem, which is then only shown and reported. Glovebox's own lines go to
 * standard error, whatever the guest's `streams` are. */
void foreground_run(struct request *request, const int streams[3], struct run_result *result);
