#include "host/policy/file.h"

#include "base/scope.h"
#include "host/policy/json.h"
#include "host/text/strings.h"

#include <stdio.h>
#include <string.h>

struct reader {
    struct rules *rules;
    struct problem *problem;
    char place[512];
};

#define REFUSE(reader, format, ...) PROBLEM((reader)->problem, "%s: " format, (reader)->place, ##__VA_ARGS__)

enum rule_key { KEY_INCLUDE, KEY_DOMAIN, KEY_ACTION, KEY_PORTS, KEY_COUNT };

/* Puts each member of the object in the slot of its key. `keys` ends with NULL. */
static int sort_members(struct reader *reader, cJSON *object, const char *const *keys, cJSON **members,
                        const char *hint)
{
    for (cJSON *member = object->child; member; member = member->next) {
        size_t index = 0;
        while (keys[index] && strcmp(keys[index], member->string) != 0)
            index++;
        if (!keys[index])
            return REFUSE(reader, "unknown key \"%.80s\"; %s", without_secrets(member->string), hint);
        if (members[index])
            return REFUSE(reader, "duplicate key \"%s\"", keys[index]);
        members[index] = member;
    }
    return 0;
}

static int read_string(struct reader *reader, cJSON *member, const char **text)
{
    if (!cJSON_IsString(member))
        return REFUSE(reader, "\"%s\" must be a string", member->string);
    *text = trim(member->valuestring);
    return 0;
}

static int read_action(struct reader *reader, cJSON *member, bool *deny)
{
    if (!member)
        return REFUSE(reader, "\"action\" is missing; it is \"allow\" or \"deny\"");
    const char *text = "";
    TRY(read_string(reader, member, &text));
    *deny = !strcasecmp(text, "deny");
    if (!*deny && strcasecmp(text, "allow") != 0)
        return REFUSE(reader, "\"action\" is \"allow\" or \"deny\", not \"%.80s\"", without_secrets(text));
    return 0;
}

static int add_with_ports(struct reader *reader, const char *pattern, bool deny, const cJSON *list)
{
    if (!cJSON_IsArray(list) || !list->child)
        return REFUSE(reader, "\"ports\" must be a list of one or more numbers, such as [443]");
    AUTO_FREE uint16_t *ports = calloc(cJSON_GetArraySize(list), sizeof *ports);
    if (!ports)
        return OUT_OF_MEMORY(reader->problem);
    size_t count = 0;
    for (const cJSON *port = list->child; port; port = port->next) {
        if (!cJSON_IsNumber(port) || port->valueint < 1 || port->valueint > UINT16_MAX ||
            port->valuedouble != port->valueint)
            return REFUSE(reader,
                          "item %zu of \"ports\" must be a whole number from 1 to 65535, with no quotes",
                          count + 1);
        ports[count++] = port->valueint;
    }
    return rules_add(reader->rules, pattern, deny, ports, count, reader->problem);
}

static int read_domain_rule(struct reader *reader, cJSON **members)
{
    const char *text = "";
    char pattern[PATTERN_BYTES];
    uint16_t port = 0;
    bool deny = false;
    TRY(read_string(reader, members[KEY_DOMAIN], &text));
    TRY(pattern_parse(text, pattern, &port, reader->place, reader->problem));
    TRY(read_action(reader, members[KEY_ACTION], &deny));
    if (!members[KEY_PORTS])
        return rules_add(reader->rules, pattern, deny, &port, port != 0, reader->problem);
    if (port)
        return REFUSE(reader, "give the port in \"domain\" or in \"ports\", not in both");
    return add_with_ports(reader, pattern, deny, members[KEY_PORTS]);
}

static int read_rule(struct reader *reader, cJSON *rule)
{
    static const char *const keys[] = {"include", "domain", "action", "ports", NULL};
    if (!cJSON_IsObject(rule))
        return REFUSE(reader,
                      "a rule is an object, such as {\"domain\": \"example.com\", \"action\": \"allow\"}");
    cJSON *members[KEY_COUNT] = {0};
    TRY(sort_members(reader, rule, keys, members,
                     "a rule has \"include\", or \"domain\", \"action\" and \"ports\""));
    if (!members[KEY_INCLUDE])
        return members[KEY_DOMAIN] ? read_domain_rule(reader, members)
                                   : REFUSE(reader, "a rule needs \"domain\" or \"include\"");
    if (rule->child->next)
        return REFUSE(reader, "\"include\" takes no other key beside it");
    const char *name = "";
    TRY(read_string(reader, members[KEY_INCLUDE], &name));
    return rules_include(reader->rules, name, reader->place, reader->problem);
}

int policy_file_read(const char *path, const char *text, struct rules *rules, struct problem *problem)
{
    static const char *const keys[] = {"rules", NULL};
    AUTO_JSON json = NULL;
    const char *least = "{\"rules\": []}";
    TRY(text ? json_parse(text, strlen(text), path, "policy", least, &json, problem)
             : json_read_file(path, "policy", least, &json, problem));
    struct reader reader = {.rules = rules, .problem = problem};
    snprintf(reader.place, sizeof reader.place, "%.480s", path);
    if (!cJSON_IsObject(json))
        return REFUSE(&reader, "a policy is an object, such as {\"rules\": [{\"include\": \"pypi\"}]}");
    cJSON *list = NULL;
    TRY(sort_members(&reader, json, keys, &list, "a policy has only \"rules\""));
    if (!list)
        return 0;
    if (!cJSON_IsArray(list))
        return REFUSE(&reader, "\"rules\" must be a list");
    size_t number = 0;
    for (cJSON *rule = list->child; rule; rule = rule->next) {
        snprintf(reader.place, sizeof reader.place, "%.480s: rule %zu", path, ++number);
        TRY(read_rule(&reader, rule));
    }
    return 0;
}

/* A pattern has no character that JSON would escape. */
static void write_rule(FILE *stream, const struct rule *rule)
{
    fprintf(stream, "{\"domain\": \"%s\", \"action\": \"%s\"", rule->pattern, rule->deny ? "deny" : "allow");
    for (size_t index = 0; index < rule->port_count; index++)
        fprintf(stream, "%s%u", index ? ", " : ", \"ports\": [", rule->ports[index]);
    fputs(rule->port_count ? "]}" : "}", stream);
}

char *policy_file_text(const struct rules *rules)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    fputs("{\"rules\": [", stream);
    for (size_t index = 0; index < rules->count; index++) {
        fputs(index ? ",\n  " : "\n  ", stream);
        write_rule(stream, &rules->items[index]);
    }
    fputs(rules->count ? "\n]}\n" : "]}\n", stream);
    bool failed = ferror(stream);
    return fclose(stream) || failed ? NULL : TAKE(text);
}
