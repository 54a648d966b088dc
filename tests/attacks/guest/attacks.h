/* A guest that knows how Glovebox is built. Each attack runs in the first process, and ends it with a message
 * if it sees a defence give way. The test watches the canaries from outside. */
#pragma once

#include "platform/stub/layout.h"
#include "tests/attacks/aims.h"

#include <err.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "%s:%d: %s", __FILE__, __LINE__, #condition))

extern struct aims aims;
extern const char *shown_path; /* a host file that is mounted read-only */
extern char *region;           /* the stub's */

/* Runs it in a child, which is killed if it lasts too long, and gives the wait status. */
int in_a_child(void (*work)(uint64_t argument), uint64_t argument);

/* Zeroed, and shared with children. */
void *shared_page(void);

/* The calling thread's slot. Only the trap platform has a use for one. */
char *own_slot(void);

/* Runs `work` over and over in a second thread. */
void meanwhile(void (*work)(void));

/* Changes the host's signal mask behind the sentry's back. On the ptrace platform it changes the guest's. */
void block_the_kick(void);

void call_from_the_stub(void);
void call_by_other_abis(void);
void scribble_on_the_mailbox(void);
void forge_frames(void);
void never_answer(void);
void spin_while_asleep(void);
void remap_the_stub(void);
void change_arguments(void);
void walk_out(void);
void write_to_the_host(void);
