#include "host/keeper/policies.h"

#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/store/entries.h"

#include <string.h>

int place_write_policy(const struct place *place, const struct policy *policy, struct problem *problem)
{
    if (has_entry(place->folder, CEILING_FILE)) {
        AUTO_POLICY ceiling = NULL;
        TRY(place_read_policy(place, CEILING_FILE, &ceiling, problem));
        uint16_t port;
        const char *excess = policy_exceeds(policy, ceiling, &port);
        if (excess)
            return FAILURE(
                problem, -EACCES,
                "the policy allows %s:%u, which the operator's does not; it may only narrow that one", excess,
                port);
    }
    return place_explain(
        place, store_write(place->folder, POLICY_FILE, policy_json(policy), place_is_durable(place)),
        "store the policy of", problem);
}

int sandbox_policy(struct sandbox_name name, char **json, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_POLICY policy = NULL;
    TRY(place_take(&place, name, problem));
    TRY(place_read_policy(&place, POLICY_FILE, &policy, problem));
    *json = strdup(policy_json(policy));
    return place_explain(&place, *json ? 0 : -ENOMEM, "read the policy of", problem);
}

int sandbox_set_policy(struct sandbox_name name, const char *json, const char *origin,
                       struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_POLICY policy = NULL;
    if (policy_parse(json, origin, &policy, problem) < 0)
        return -EINVAL;
    TRY(place_take(&place, name, problem));
    TRY(place_write_policy(&place, policy, problem));
    return keeper_reload(&place, problem);
}

int sandbox_set_ceiling(struct sandbox_name name, const char *json, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_POLICY ceiling = NULL;
    AUTO_FREE char *stored = NULL;
    if (policy_parse(json, "the operator's policy", &ceiling, problem) < 0)
        return -EINVAL;
    TRY(place_take(&place, name, problem));
    if (store_read(place.folder, CEILING_FILE, &stored) >= 0 && !strcmp(stored, policy_json(ceiling)))
        return 0;
    int result = delete_entry(place.folder, POLICY_FILE);
    if (result >= 0)
        result = store_write(place.folder, CEILING_FILE, policy_json(ceiling), place_is_durable(&place));
    TRY(place_explain(&place, result, "store the policy of", problem));
    TRY(keeper_reload(&place, problem));
    return 1;
}
