/* What the caller's terminal, if it has one, means for a request. */
#pragma once

#include "host/job/request.h"

/* Sets `terminal` and `interaction` from the caller's three streams. */
void request_note_terminal(struct request *request, const int streams[3]);

/* The guest's TERM: the caller's, if the guest will find its description. */
const char *terminal_type(void);
