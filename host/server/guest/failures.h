/* The statuses by which E2B's clients tell a missing file from a missing sandbox, and so on. */
#pragma once

#include "host/server/exchange.h"
#include "host/server/sandbox.h"

/* Why a call cannot go on, for a reply that may have begun already. */
struct failure {
    int status;
    char message[sizeof((glovebox_error *)0)->message + 128];
};

/* For explaining a failure. A removal shows in the sandbox first, so this waits for one that is under way. */
bool sandbox_has_gone(struct sandbox *sandbox);

struct failure failure_of(struct sandbox *sandbox, const glovebox_error *error);
struct failure failure_of_absence(struct sandbox *sandbox);
extern const struct failure server_stopping, server_out_of_memory;

/* These give -1. */
int fail_for(struct exchange *exchange, struct failure failure);
int fail_in(struct exchange *exchange, struct sandbox *sandbox, const glovebox_error *error);

/* Comes before whatever would wake the sandbox, if the request has waited since it was admitted. It comes
 * after the start of anything that lasts too, since that may have undone a pause. */
int check_running(struct exchange *exchange, struct sandbox *sandbox);

/* As exchange_wait, for a handler that has not begun its reply. -1 if it is to give up. */
int await_readable(struct exchange *exchange, int fd, int milliseconds);
