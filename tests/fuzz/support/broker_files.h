/* The host's files as the broker target lays them out: a view, an --out folder, and a canary beside each. */
#pragma once

#include "host/broker/view.h"

#include <stdint.h>

void broker_files_create(void);

struct view *broker_files_view(void);
/* The descriptor is read-only, and is of a regular file that the view shows. */
void must_be_in_view(int fd);

/* Gives the --out folder, which holds links that lead out of it. */
int broker_files_open_out(void);
/* Checks that no half-written file is left and that the rest keep to the limit, then empties it. */
void broker_files_close_out(uint64_t limit);
