/* glovebox-keeper: the broker of one lasting sandbox, for as long as that is awake. It is one thread on one
 * loop, which waits for nothing but the disk. Callbacks note what has happened, and clients_advance then does
 * whatever has become possible. */
#pragma once

#include "host/broker/feeder.h"
#include "host/broker/services.h"
#include "host/keeper/place.h"
#include "host/keeper/protocol.h"

enum ending {
    ENDING_NONE,
    ENDING_PAUSED,  /* everything is saved */
    ENDING_STOPPED, /* as a client asked */
    ENDING_EXPIRED,
    ENDING_LOST, /* the sentry died, hung or spoke nonsense */
};

/* The counts of a keeper's record at some moment. */
struct network_mark {
    uint64_t allowed[TALLY_MAX + 1], denied[TALLY_MAX + 1];
    struct traffic traffic[TALLY_MAX + 1];
    uint64_t hints;
};

struct client {
    struct list node;
    int link;
    enum keeper_request_kind request; /* not yet answered, or 0 */
    bool in_hand;                     /* the save that is under way began after its request */
    struct network_mark *mark;        /* from the start of its visit, or NULL */
};

struct save {
    bool active;
    uint32_t flags; /* enum save_flag bits */
    struct watch pipe;
    struct draft draft;
    uint64_t size;
    int error; /* the first on this side */
};

struct keeper {
    struct place place;
    bool is_new;
    struct settings settings;
    struct request request;
    struct job job;
    struct path python;
    struct strings notices;
    struct loop loop;
    enum ending ending;

    struct launched_sentry sentry;
    struct services services;
    struct feeder feeder;
    struct watch control;
    struct control_message message;
    bool ready, sentry_gone, has_outcome, pinged;
    struct outcome outcome;
    struct sandbox_status status;
    struct save save;

    struct egress_record record;
    struct tally denied;
    uint64_t stored_made, stored_sent;

    struct watch listener, links; /* the second is an epoll of the clients */
    struct list clients;
    struct watch signals, owners[OWNER_PAUSES + 1];
    bool pause_wanted, sleep_wanted;

    struct timer tick;
    nanoseconds period;  /* of the tick that is running */
    nanoseconds silence; /* counted in ticks, so that time for which the keeper was stopped is left out */
    struct {
        nanoseconds since, cpu;
        uint64_t connections;
    } quiet;
};

/* wake.c: starts the sentry from the last good state, and returns once it is ready. */
int wake(struct keeper *keeper, struct problem *problem);

/* orders.c: the talk with the sentry. Starting leaves it waiting for its command, which orders_serve sends.
 */
int orders_launch(struct keeper *keeper, int snapshot, bool files_only, struct problem *problem);
void orders_serve(struct keeper *keeper, struct problem *problem);
int order(struct keeper *keeper, enum order_kind kind, uint32_t detail, const struct channel_fds *fds);
void orders_ping(struct keeper *keeper);
int orders_finish(struct keeper *keeper); /* gives the sentry's wait status */

/* save.c: each save ends in clients_saved. */
void save_begin(struct keeper *keeper, uint32_t flags);
void save_conclude(struct keeper *keeper, const struct save_result *result);
void save_abandon(struct keeper *keeper);

/* clients.c */
int clients_listen(struct keeper *keeper);
void clients_add(struct keeper *keeper, int link);
void clients_advance(struct keeper *keeper);
void clients_give_status(struct keeper *keeper);
bool clients_await_save(struct keeper *keeper);
void clients_saved(struct keeper *keeper, int error, const struct problem *problem);
void clients_dismiss(struct keeper *keeper, const struct problem *loss);

/* visits.c: gives the client's descriptors, and fills the answer. */
int visit_open(struct keeper *keeper, struct client *client, struct keeper_answer *answer,
               struct channel_fds *fds);

/* network.c: the record that all visits share, and the caps' counts, which outlast a sleep. */
struct network_mark *network_mark(struct keeper *keeper);
int network_tell(struct keeper *keeper, const struct client *client);
void network_load_usage(struct keeper *keeper);
void network_store_usage(struct keeper *keeper, bool last);

/* notices.c: what the next visitor is told. They are kept on disk until then. */
void notices_load(struct keeper *keeper);
void notice(struct keeper *keeper, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notices_clear(struct keeper *keeper);

/* life.c: the clock and the owners, which decide when to sleep, to give up on the sentry, and to expire. */
void life_start(struct keeper *keeper);
int life_reload(struct keeper *keeper, struct problem *problem);
void life_review(struct keeper *keeper); /* after each new status */
void life_stir(struct keeper *keeper);   /* starts the idle time again */
bool life_is_over(const struct keeper *keeper);
