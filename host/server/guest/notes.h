/* How each command that the server started was asked for, which the sandbox cannot tell in full. A command
 * may have no note, as after a restart. */
#pragma once

#include "host/server/guest/state.h"

void notes_add(struct guest_state *state, uint64_t command, const cJSON *config);
void notes_forget(struct guest_state *state, uint64_t command);

/* For the caller to delete. NULL if there is no note, or the ProcessConfig was too long to keep. */
cJSON *notes_config(struct guest_state *state, uint64_t command);
