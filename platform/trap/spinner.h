/* Decides when the sentry watches the mailboxes from a core of its own, and when it sleeps.
 *
 * Asleep, a call costs two context switches on the guest's core. Watching, it costs a few cache lines, and
 * a whole core. So the sentry watches only while calls come thick and fast and the host has a core idle,
 * or when its own guests call so often that they would only queue for it on that core. */
#pragma once

#include "platform/host/state.h"

void spinner_init(struct platform *platform);

/* A guest thread on this core has posted a call. */
void spinner_note_call(struct platform *platform, int cpu);

/* The sentry has answered one. */
void spinner_note_reply(struct platform *platform);

/* A blocked thread is about to run. Threads that take turns do best on one core, with the sentry. */
void spinner_note_handoff(struct platform *platform);

/* A call has moved so much data that its trip hardly counts. In a run of those, the spare core is better left
 * to whoever produces the data. */
void spinner_note_bulk(struct platform *platform);

/* Answers a guest thread's ring: on this core, unless the sentry means to go on spinning here. */
void spinner_wake(struct platform *platform, struct thread *thread);

/* Spins for a short while if that pays, until `arrived` is true. False means that the sentry should sleep. */
bool spinner_spin(struct platform *platform, bool (*arrived)(struct platform *platform));

/* Whether the sandbox leaves a core idle, even once the stopped thread that is being served has resumed. */
bool spinner_sees_idle_core(const struct platform *platform);
