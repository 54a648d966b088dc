#pragma once

#include "host/keeper/place.h"

static inline void policy_release(struct policy **policy)
{
    policy_free(*policy);
}

#define AUTO_POLICY CLEANUP(policy_release) struct policy *

/* Stores a policy, if the sandbox's ceiling allows it. */
int place_write_policy(const struct place *place, const struct policy *policy, struct problem *problem);
