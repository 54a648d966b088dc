#include "sentry/session/state.h"
#include "sentry/stacks/unwind.h"

static void send_frame(struct session *session, enum frame_language language, const struct stack_frame *frame)
{
    session_send(session, (struct control_header){.kind = CONTROL_FRAME, .detail = language}, frame,
                 sizeof *frame);
}

static void send_native_frame(void *session, const struct stack_frame *frame)
{
    send_frame(session, FRAME_NATIVE, frame);
}

/* Each frame goes as it is found, so a crash in the unwinder loses only the rest. */
void session_send_stacks(struct kernel *kernel)
{
    for (size_t i = 0; i < MAX_STACKS && kernel->stacks[i]; i++) {
        struct capture *capture = TAKE(kernel->stacks[i]);
        session_send(kernel->session, (struct control_header){.kind = CONTROL_STACK}, &capture->owner,
                     sizeof capture->owner);
        for (size_t frame = 0; frame < capture->python.count; frame++)
            send_frame(kernel->session, FRAME_PYTHON, &capture->python.frames[frame]);
        unwind_capture(capture, send_native_frame, kernel->session);
        capture_free(capture);
    }
}
