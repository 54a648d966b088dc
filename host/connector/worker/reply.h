/* The reply on its way to the guest: the origin's, masked and framed anew, or one of our own. */
#pragma once

#include "host/connector/worker/guest.h"
#include "host/connector/worker/mask.h"

enum { PIECE_BYTES = 64 * 1024 };

struct reply {
    const struct guest *guest;
    const struct http_request *request;
    struct mask mask;
    int status;
    int64_t length; /* from Content-Length; -1 without one */
    bool encoded;   /* the origin used Transfer-Encoding, which overrides a length */
    bool chunked;
    bool started; /* the head has gone, so it is too late for another */
    bool last;    /* the connection closes after it */
    size_t used;
    char buffer[PIECE_BYTES + SECRET_BYTES];
};

void reply_begin(struct reply *reply, const struct guest *guest, const struct http_request *request,
                 const char *secret);

/* Takes one line of the origin's heads or trailers. -EPROTO if it is malformed or the head is too large. */
int reply_add_line(struct reply *reply, const char *line, size_t size);

int reply_add_body(struct reply *reply, const char *data, size_t size);

/* Call it only if the origin's reply was whole, so that the guest can tell a cut one. */
int reply_end(struct reply *reply);

/* Answers in the origin's place, as the connection's last reply. `status` is such as "403 Forbidden". */
void reply_refuse(struct reply *reply, const char *status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
