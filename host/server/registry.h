/* The sandboxes and snapshots that the server made, and the room that is left for more.
 *
 * The registry's lock is held only for moments. A sandbox's turn is held through a change to it, while the
 * library works; it comes before the lock. Two turns are held together only to make a copy: its own
 * and its source's. A record changes under both, so either is enough to read it. Its id,
 * tokens, template and metadata never change. */
#pragma once

#include "base/list.h"
#include "host/server/lock.h"
#include "host/server/record.h"
#include "host/server/sandbox.h"

#include <stdatomic.h>

struct registry {
    pthread_mutex_t lock;
    struct list sandboxes;
    size_t stored, places; /* against --max-stored and --max-sandboxes */
};

struct sandbox {
    struct server *server;
    pthread_mutex_t turn;
    struct record record;
    int owner;              /* when it closes, even by SIGKILL, the library pauses the sandbox */
    uint64_t cpus, memory;  /* fixed once it has started */
    atomic_size_t requests; /* in progress, that showed one of its tokens */

    /* Under the turn: the last sample of its CPU time. */
    nanoseconds sampled_at;
    double sampled_cpu_ms;

    /* Under the registry's lock. */
    struct list link;
    size_t references;
    bool has_place;
    bool unsettled;       /* the library may have it asleep though it runs, or the reverse */
    nanoseconds retry_at; /* for a chore that failed */
    void *state;
    void (*destroy_state)(void *state);
};

void sandbox_release(struct sandbox **held);

#define AUTO_SANDBOX CLEANUP(sandbox_release) struct sandbox *

/* Those that give a sandbox give a reference to it, or NULL. */

/* It takes what the record owns, and is in no registry yet. */
struct sandbox *sandbox_new(struct server *server, struct record *record);

/* With the registry's lock held. */
struct sandbox *sandbox_hold(struct sandbox *sandbox);

enum admission { ADMITTED, NO_PLACE, NO_STORAGE, REPEATED };

/* Adds one that is starting, with a place if it is to run. REPEATED if another has its idempotency key. */
enum admission registry_admit(struct sandbox *sandbox, bool to_run);

/* Adds one that an earlier server made, whether or not there is room. */
void registry_adopt(struct sandbox *sandbox);

/* With its turn held. It becomes PHASE_REMOVED. */
void registry_drop(struct sandbox *sandbox);

/* A sandbox that is running or paused, by its id; or a snapshot, by its id or as the latest of its name. */
struct sandbox *registry_find(struct registry *registry, const char *id);
struct sandbox *registry_find_snapshot(struct registry *registry, const char *id_or_name);
struct sandbox *registry_find_repeat(struct registry *registry, const char *idempotency_key);

/* A place among those that run, for a plain run or a sandbox that resumes. */
bool registry_take_place(struct server *server);
void registry_leave_place(struct server *server);

struct census {
    size_t phases[PHASE_END], places;
};

struct census registry_census(struct registry *registry);
