/* What the caller's terminal, if it has one, means for a request. */
#pragma once

#include "host/job/request.h"

/* Sets `terminal` and `interaction` from the caller's three streams. */
void request_note_terminal(struct request *request, const int streams[3]);

/* The same for a command whose streams are a pty of its own. */
void request_note_pty(struct request *request);

/* The guest's TERM: the caller's, if the guest will find its description. */
const char *terminal_type(void);
