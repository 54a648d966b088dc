#include "host/egress/record.h"

#include "host/policy/policy.h"

#include <stdarg.h>
#include <stdio.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

struct target_text record_target(const char *name, uint16_t port)
{
    struct target_text target;
    snprintf(target.text, sizeof target.text, port ? "%s:%u" : "%s", name, port);
    return target;
}

struct traffic *record_allowed(struct egress_record *record, const char *kind, const char *name,
                               uint16_t port)
{
    return &record->traffic[tally_add(&record->allowed, kind, record_target(name, port).text, 1)];
}

void record_hint(struct egress_record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->hint, sizeof record->hint, format, arguments);
    va_end(arguments);
    record->hints++;
}

void record_refusal(struct egress_record *record, const struct policy *policy, const char *name,
                    uint16_t port)
{
    const char *denier = policy_denying_rule(policy, name, port);
    if (denier) {
        record_hint(record, "the network policy denied %s by its deny rule for %s; see the --policy file",
                    record_target(name, port).text, denier);
        return;
    }
    bool usual = !port || port == HTTP_PORT || port == HTTPS_PORT;
    const char *preset = usual ? preset_for(name) : NULL;
    struct target_text rule = record_target(name, usual ? 0 : port);
    record_hint(record, "the network policy denied %s; allow it with --allow %s",
                record_target(name, port).text, preset ? preset : rule.text);
}
