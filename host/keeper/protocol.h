/* What a client and a keeper say on the keeper's SOCK_SEQPACKET socket: a request, then its answer. A keeper
 * that is on its way out hangs up instead, having done nothing that was asked. */
#pragma once

#include "base/orders.h"
#include "host/egress/record.h"
#include "host/text/problem.h"

#include <sys/un.h>

#define KEEPER_PROGRAM "glovebox-keeper"

/* A keeper starts with these descriptors, the sandbox's name, and KEEPER_NEW after it on a first start. It
 * shares its waker's turn until it listens, in case the waker is killed. */
enum { KEEPER_CLIENT_FD = 3, KEEPER_FOLDER_FD, KEEPER_TURN_FD, KEEPER_END_FD };
#define KEEPER_NEW "--new"

/* Raise it with any change here or in base/visit.h. The head of a request and of an answer, and the meaning
 * of the first two kinds, stay as they are, so that a later version can put an earlier one's keeper away. */
enum { KEEPER_PROTOCOL = 1 };

enum keeper_request_kind {
    KEEPER_STOP = 1, /* without saving */
    KEEPER_PAUSE,
    KEEPER_SAVE,
    KEEPER_VISIT,
    KEEPER_STATUS,
    KEEPER_RELOAD,  /* read the settings, the policy and the owners again */
    KEEPER_NETWORK, /* after KEEPER_VISIT; answered by a struct network_news instead */
};

struct keeper_request {
    uint32_t protocol, kind;
};

/* A visit comes with these. The last is a file of strings, each with its NUL: the interpreter's path, which
 * may be empty, the environment, the options and the notices. */
enum { VISIT_FD_CONTROL, VISIT_FD_STREAMS, VISIT_FD_STRINGS, VISIT_FD_COUNT };

struct keeper_answer {
    int32_t error; /* a negative errno, or 0 */
    struct problem problem;

    struct limits limits;
    uint32_t environment_count, option_count;
    int32_t keeper_pid, sentry_pid;
    struct sandbox_status status;
};

/* It is sent only as far as its last row. */
struct network_news {
    char hint[sizeof((struct egress_record){0}.hint)];
    struct network_row {
        struct tally_entry entry;
        struct traffic traffic;
        bool denied;
    } rows[2 * (TALLY_MAX + 1)];
};

/* Short, however long the folder's path is. */
struct sockaddr_un keeper_address(int folder);
