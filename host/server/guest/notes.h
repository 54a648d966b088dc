/* What the server remembers of the commands that it started, and the sandbox cannot tell it: how each was
 * asked for, and whether its input is closed. A command may have no note, as after a restart. */
#pragma once

#include "host/server/guest/state.h"

void notes_add(struct guest_state *state, uint64_t command, const cJSON *config);
void notes_forget(struct guest_state *state, uint64_t command);

/* For the caller to delete. NULL if there is no note, or the ProcessConfig was too long to keep. */
cJSON *notes_config(struct guest_state *state, uint64_t command);

void notes_close_input(struct guest_state *state, uint64_t command);
bool notes_input_is_closed(struct guest_state *state, uint64_t command);
