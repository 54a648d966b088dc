/* A visit that is used for files, and the words for its failures. */
#pragma once

#include "host/keeper/sandboxes.h"
#include "host/library/files/client.h"
#include "host/library/glovebox.h"

struct file_session {
    struct visit visit;
    struct file_client client;
};

/* Each of these that fails gives a negative enum glovebox_code, and fills `error` unless that is NULL. */

/* `session` is zeroed. After a success, `error` holds the keeper's notices. */
int file_session_open(struct file_session *session, const char *sandbox, double timeout,
                      glovebox_error *error);

/* "cannot ACTION PATH: why", for a failure of the client. */
int file_session_fail(const struct file_session *session, int failure, const char *action, const char *path,
                      glovebox_error *error);

/* The same, for a negative errno of the host's. */
int files_fail_on_host(int failure, const char *action, const char *path, glovebox_error *error);

int files_fail(glovebox_error *error, int failure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
