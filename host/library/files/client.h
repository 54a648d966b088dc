/* The client's end of base/file_request.h. It distrusts the sentry: whatever it gives has been checked and is
 * within the request's limits, and a transfer that was cut short never ends well.
 *
 * A failure is a negative errno, and is final for that request. Beside the sentry's own there are -ESHUTDOWN
 * for a pause, -ECONNRESET for a sandbox that has gone, -ETIMEDOUT, -ECANCELED and -EPROTO. */
#pragma once

#include "base/clock.h"
#include "base/file_request.h"

/* How long a sentry may keep a client waiting, unless the client has a deadline. */
#define FILES_PATIENCE (60 * SECOND)

enum file_news {
    NEWS_NONE,     /* for now */
    NEWS_STARTED,  /* a READ's `size` and `mode` are known, or a WATCH is in force */
    NEWS_DATA,     /* the message's body */
    NEWS_ENTRY,    /* `entry`, `path` and `target` */
    NEWS_EXPORTED, /* the message, which is for a writer to check */
    NEWS_ENDED,    /* it repeats */
};

struct file_client {
    /* The user sets these. */
    int channel;                   /* borrowed */
    nanoseconds deadline;          /* NEVER, or 0 for FILES_PATIENCE at a time */
    uint64_t listing_room;         /* the most bytes that a LIST may bring */
    const volatile int *cancelled; /* or NULL */

    enum file_operation operation;
    uint64_t limit;
    bool started, sending, wants_room, ended;
    int failure;
    nanoseconds patience_ends; /* NEVER unless it is waiting for the sentry */

    uint64_t size, remaining;
    uint32_t mode;
    struct file_entry entry;
    const char *path, *target;
    size_t unread; /* bytes of entries at the end of the message */
    struct control_message message;
};

/* The last request, if any, has ended. `other` may be NULL. */
int file_client_begin(struct file_client *client, enum file_operation operation, struct file_request request,
                      const char *path, const char *other);

/* The next enum file_news. It waits until `until` at most, and gives NEWS_NONE sooner if a signal comes. */
int file_client_next(struct file_client *client, nanoseconds until);

/* As file_client_next, but it waits until there is news. */
int file_client_await(struct file_client *client);

/* For a WRITE: sends a DATA of at most CONTROL_BODY_MAX bytes, or the DONE. It waits as file_client_next
 * does, and gives 1 if it was sent, or else 0 with `wants_room` set. */
int file_client_send(struct file_client *client, struct control_header header, const void *data, size_t size,
                     nanoseconds until);

/* After a 0 from file_client_send: 1 once it is worth trying again. */
int file_client_wait_for_room(struct file_client *client, nanoseconds until);

/* Fails if the deadline has passed, or the user has cancelled. */
int file_client_check_time(const struct file_client *client);

/* When waiting will fail. */
nanoseconds file_client_deadline(const struct file_client *client);
