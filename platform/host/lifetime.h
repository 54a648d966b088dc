/* Steps in the lives of spaces and contexts that other parts of the platform take. */
#pragma once

#include "platform/host/state.h"

/* A space with an order page and no process yet. */
int space_allocate(struct platform *platform, struct space **result);

/* Its process has been reaped. */
void space_died(struct space *space);

void context_mark_running(struct context *context);
void context_mark_stopped(struct context *context);

/* It no longer counts as running, and nobody is told. */
void context_unlist(struct context *context);

/* The context has stopped with this event. */
void context_stopped(struct context *context, struct event event);

/* Its thread is gone. */
void context_lost(struct context *context);

/* For a context whose process is dead and that has no owner. */
void context_free(struct context *context);

/* Sends the interrupts that have been asked for since the last call. */
void contexts_send_interrupts(struct platform *platform);

/* As platform_hold, for one space. */
void space_hold(struct space *space, bool held);
