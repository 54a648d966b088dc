#include "host/server/network.h"

#include "host/server/fields.h"

#include <string.h>

enum { RULES_MAX = 128, RULE_BYTES = 300 };

static bool means_everything(const cJSON *rule)
{
    return !strcmp(rule->valuestring, "0.0.0.0/0") || !strcmp(rule->valuestring, "::/0");
}

int check_network_rules(struct exchange *exchange, const cJSON *allowed, const cJSON *denied)
{
    if (cJSON_GetArraySize(allowed) + cJSON_GetArraySize(denied) > RULES_MAX)
        return exchange_fail(exchange, 400, "a network has at most %d rules", RULES_MAX);
    for (const cJSON *rule = allowed ? allowed->child : NULL; rule; rule = rule->next)
        if (strlen(rule->valuestring) > RULE_BYTES)
            return exchange_fail(exchange, 400, "a rule is too long to be a name");
    for (const cJSON *rule = denied ? denied->child : NULL; rule; rule = rule->next)
        if (!means_everything(rule))
            return exchange_fail(
                exchange, 400,
                "'denyOut' takes only 0.0.0.0/0, not '%.100s': a sandbox reaches names, never "
                "addresses, so list those that it needs in 'allowOut'",
                rule->valuestring);
    return 0;
}

cJSON *network_from_request(struct exchange *exchange, const cJSON *network, const cJSON *internet_access)
{
    static const struct field fields[] = {
        {"allowOut", FIELD_TEXT_LIST},         {"denyOut", FIELD_TEXT_LIST},
        {"allow_internet_access", FIELD_FLAG}, {"allowPublicTraffic", FIELD_FLAG},
        {"rules", FIELD_UNSUPPORTED},          {"egressProxy", FIELD_UNSUPPORTED},
        {"dnsServers", FIELD_UNSUPPORTED},     {"maskRequestHost", FIELD_UNSUPPORTED},
        {"httpsPorts", FIELD_UNSUPPORTED},     {0}};
    const cJSON *allowed = member_of(network, "allowOut"), *denied = member_of(network, "denyOut");
    if (check_fields(exchange, network, fields) < 0 || check_network_rules(exchange, allowed, denied) < 0)
        return NULL;
    if (!internet_access)
        internet_access = member_of(network, "allow_internet_access");
    AUTO_JSON kept = cJSON_CreateObject();
    if (kept && (!allowed || add_copy(kept, "allowOut", allowed)) &&
        (!denied || add_copy(kept, "denyOut", denied)) &&
        (!internet_access || add_copy(kept, "allow_internet_access", internet_access)))
        return TAKE(kept);
    exchange_reply_json(exchange, 500, NULL);
    return NULL;
}

static bool add_rule(cJSON *rules, const char *text)
{
    cJSON *rule = json_append_object(rules);
    if (text[0] == '@')
        return json_add_text(rule, "include", text + 1);
    return json_add_text(rule, "domain", text) && json_add_text(rule, "action", "allow");
}

char *network_allowing(const struct server_settings *settings, const cJSON *allowed)
{
    AUTO_JSON policy = cJSON_CreateObject();
    cJSON *rules = cJSON_AddArrayToObject(policy, "rules");
    bool whole = rules;
    for (const cJSON *rule = allowed ? allowed->child : NULL; whole && rule; rule = rule->next) {
        whole = cJSON_IsString(rule);
        if (whole && means_everything(rule))
            return strdup(settings->policy);
        whole = whole && add_rule(rules, rule->valuestring);
    }
    return whole ? cJSON_PrintUnformatted(policy) : NULL;
}

char *network_policy(const struct server_settings *settings, const cJSON *network)
{
    const cJSON *allowed = member_of(network, "allowOut");
    if (!cJSON_GetArraySize(allowed) && !cJSON_GetArraySize(member_of(network, "denyOut")) &&
        !cJSON_IsFalse(member_of(network, "allow_internet_access")))
        return strdup(settings->policy);
    return network_allowing(settings, allowed);
}
