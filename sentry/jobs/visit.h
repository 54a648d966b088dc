/* The sentry's end of a visit (base/visit.h), as the code that serves a request sees it.
 *
 * That code runs on the visit's fiber. Guests and other visits run only while it is inside one of the calls
 * below, caller_block or caller_yield, so the rules of base/caller.h apply. A snapshot may be taken at the
 * same points, and holds nothing of the visit. Once the client has hung up or the sandbox is ending, blocking
 * fails at once, as it does for a dying task: release everything and return. */
#pragma once

#include "base/visit.h"
#include "sentry/kernel.h"

struct visit {
    struct kernel *kernel;
    /* The guest's user, with a pid of 0 and no guest memory: use io_local. It can block on wait queues. A
     * message from the client also wakes it. */
    struct caller caller;
    struct fs_context *context;     /* at GUEST_HOME, with the usual umask; leave it so */
    struct control_message message; /* the last one received, or the next to send */
};

/* Each waits for the client as long as it takes, and yields if the visit has had its turn. They give 0,
 * -EPIPE if the visit is over, or -EPROTO for a message of a bad size. */
int visit_receive(struct visit *visit);
int visit_send(struct visit *visit);

/* Fills visit->message and sends it. */
int visit_reply(struct visit *visit, struct control_header header, const void *body, size_t size);

/* Copies out the body of visit->message. False if it has another size. */
bool visit_body(const struct visit *visit, void *body, size_t size);

/* As visit_receive, but -EAGAIN if no message is there. */
int visit_try_receive(struct visit *visit);

static inline struct path_request visit_path(struct visit *visit, struct file *base, const char *path)
{
    return (struct path_request){&visit->caller, visit->context, base, path};
}

/* Serves the VISIT_FILES request in visit->message, to its end. After 0 the client may make another request;
 * an error ends the visit. */
int files_serve(struct visit *visit);
