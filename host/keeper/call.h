/* A client's calls to a keeper. */
#pragma once

#include "host/keeper/place.h"
#include "host/keeper/protocol.h"

/* No keeper took the request, and there is no problem to tell. */
#define ASLEEP (-ENOTCONN)

struct call {
    int link; /* or negative */
    struct keeper_answer answer;
    struct channel_fds fds;
};

#define AUTO_CALL(variable) CLEANUP(call_close) struct call variable = {.link = -1}
void call_close(struct call *call);

/* Gives the answer's error, or ASLEEP. It needs no turn. */
int keeper_call(const struct place *place, enum keeper_request_kind kind, struct call *call,
                struct problem *problem);

/* The rest need the turn. This one starts a keeper if there is none. */
int keeper_wake(const struct place *place, enum keeper_request_kind kind, struct call *call,
                struct problem *problem);

/* The first call to a keeper, on the link that keeper_spawn gave. */
int keeper_greet(const struct place *place, enum keeper_request_kind kind, struct call *call,
                 struct problem *problem);

/* For KEEPER_STOP or KEEPER_PAUSE: returns once there is no keeper. */
int keeper_stop(const struct place *place, enum keeper_request_kind kind, struct problem *problem);

/* Makes the state on disk the present one. */
int keeper_save(const struct place *place, struct problem *problem);

int keeper_reload(const struct place *place, struct problem *problem);

/* Starts a keeper that is no child of the caller's, and shares nothing with it but the environment. Gives the
 * first link to it. */
int keeper_spawn(const struct place *place, bool is_new, struct problem *problem);

/* Sends a request and takes one message, of which it gives the size; or ASLEEP, or -ETIMEDOUT. */
long keeper_exchange(int link, enum keeper_request_kind kind, void *answer, size_t capacity,
                     struct channel_fds *fds);
