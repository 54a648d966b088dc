/* What the host kernel tells the sentry about its threads: rings of the doorbell, ptrace stops and deaths.
 * Unlike a mailbox, these cannot be forged. */
#pragma once

#include "platform/host/state.h"

/* Starts watching SIGCHLD. */
int threads_watch(struct platform *platform);
void threads_listen(struct platform *platform, int listener);

/* Also passes on what the thread has reported so far. */
void thread_register(struct platform *platform, struct thread *thread, int id);
void thread_unregister(struct platform *platform, struct thread *thread);

/* Lets a thread that waits at the doorbell go on, on this core. */
void thread_answer(struct platform *platform, struct thread *thread);

/* While this is set, an answered thread runs on whichever core the host chooses. */
void threads_wake_elsewhere(struct platform *platform, bool elsewhere);

/* True if the thread is still waiting on its last ring. */
bool thread_still_ringing(const struct platform *platform, const struct thread *thread);

/* Sleeps until some thread has reported. Nothing else in the event loop runs. */
void threads_wait(struct platform *platform);

/* The same, for a thread that may have to queue behind busy guests: the budgets are checked meanwhile. */
void threads_wait_watchfully(struct platform *platform);

/* As threads_wait, for stops and deaths alone. False when there are no children left. */
bool threads_wait_for_change(struct platform *platform);
