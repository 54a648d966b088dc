/* What the files of the session share. Its buffers have fixed sizes, and are not charged. */
#pragma once

#include "base/control.h"
#include "base/tally.h"
#include "sentry/session/session.h"

struct standard_streams;

struct session {
    struct kernel *kernel;
    struct standard_streams *streams;
    char *strings; /* behind kernel->config */
    char **string_lists;

    struct caller caller;       /* copies files in and out; it is no task */
    struct fs_context *context; /* at the working folder; NULL until the inputs are all there */
    struct tree originals;      /* see originals.h */

    struct timer trace_timer;
    struct control_message trace;   /* lines not yet sent */
    struct control_message message; /* any other, while it is read or made */
    char scratch[CONTROL_BODY_MAX];
    struct tally notes[NOTE_LISTS];
    struct call_totals calls[CALL_ROWS];
};

/* Sends session->message with this content. */
int session_send(struct session *session, struct control_header header, const void *body, size_t size);

static inline struct path_request session_path(struct session *session, struct file *base, const char *path)
{
    return (struct path_request){&session->caller, session->context, base, path};
}

/* On failure it has called kernel_fail. */
int session_receive_inputs(struct session *session);

int session_send_outputs(struct session *session);
