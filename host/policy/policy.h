/* A network policy: which names the guest may reach, and on which ports. It never changes once built. */
#pragma once

#include "base/egress.h"
#include "host/text/problem.h"
#include "host/text/strings.h"

struct policy;

/* From the --allow rules and the --policy file, which may be NULL. A problem names the place and the cause.
 */
int policy_load(const struct strings *rules, const char *path, struct policy **policy,
                struct problem *problem);

/* From the text of a policy file, which `origin` names in messages. */
int policy_parse(const char *text, const char *origin, struct policy **policy, struct problem *problem);
void policy_free(struct policy *policy); /* accepts NULL */

/* `name` has been through name_normalise. With `port` 0, true if any port is allowed. */
bool policy_allows(const struct policy *policy, const char *name, uint16_t port);

/* For what policy_allows refused: the pattern of the deny rule behind that, or NULL if it only lacks an allow
 * rule. */
const char *policy_denying_rule(const struct policy *policy, const char *name, uint16_t port);

/* A pattern, and a port, that `policy` allows and `ceiling` does not; or NULL if there is none. */
const char *policy_exceeds(const struct policy *policy, const struct policy *ceiling, uint16_t *port);

/* The rules with presets spelt out, as a policy file. It belongs to the policy. */
const char *policy_json(const struct policy *policy);

/* The preset that would allow this name, such as "@pypi", or NULL. */
const char *preset_for(const char *name);

/* Lowers the case and drops a final dot. False if it is not a host name; an address in any spelling is not.
 */
bool name_normalise(const char *text, size_t length, char name[EGRESS_NAME_BYTES]);
