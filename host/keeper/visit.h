#pragma once

#include "host/keeper/call.h"

/* Makes a visit of the answer to KEEPER_VISIT, and takes the call's descriptors. */
int visit_from_call(const struct place *place, struct call *call, struct visit *visit,
                    struct problem *problem);
