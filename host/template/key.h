/* What a build depends on besides its recipe and the host's files. */
#pragma once

#include "host/job/request.h"
#include "host/python/python.h"

/* Variables that the interpreter or a library reads once, on loading. A final * matches any ending. */
extern const char keyed_variables[];

struct key {
    char name[sizeof "0123456789abcdef"]; /* of the build's folder */
    struct python python;
    uint32_t cpus;
    struct strings variables; /* KEY=VALUE, sorted, and one for each */
    struct strings mounts; /* those that lie among the system's or the interpreter's files, as HOST:GUEST */
};

/* `python` is used if the request names none, and may be NULL. Call key_free, even after a failure. */
int key_make(struct key *key, const struct request *request, const char *python, struct problem *problem);
void key_free(struct key *key);

bool variable_is_keyed(const char *assignment);
