/* One rule of a policy, and how an operator writes it. A `place` starts each message, and says which rule. */
#pragma once

#include "base/egress.h"
#include "host/text/problem.h"

enum { PATTERN_BYTES = EGRESS_NAME_BYTES + 2 };

struct rule {
    char pattern[PATTERN_BYTES]; /* NAME, *.NAME or *, normalised */
    bool deny;
    uint16_t *ports; /* owned. With none, an allow covers 80 and 443, and a deny every port */
    size_t port_count;
};

/* Reads PATTERN or PATTERN:PORT, already trimmed. `*port` is 0 if there is none. */
int pattern_parse(const char *text, char pattern[PATTERN_BYTES], uint16_t *port, const char *place,
                  struct problem *problem);
bool pattern_matches(const char *pattern, const char *name);

/* The text, or a stand-in if it could be a URL, which may hold a password or a token. */
const char *without_secrets(const char *text);

/* A zeroed list is empty. It owns its rules. */
struct rules {
    struct rule *items;
    size_t count, capacity;
    uint64_t included; /* a bit for each preset, so that naming one again adds nothing */
};

/* Copies the pattern and the ports. */
int rules_add(struct rules *rules, const char *pattern, bool deny, const uint16_t *ports, size_t port_count,
              struct problem *problem);
int rules_include(struct rules *rules, const char *preset_name, const char *place, struct problem *problem);
void rules_free(struct rules *rules);
