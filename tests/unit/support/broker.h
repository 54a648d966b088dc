/* A network whose broker is the test. It has one thread, so each answer is queued before its question. */
#pragma once

#include "tests/unit/support/network.h"

struct fake_broker {
    struct network network;
    int requests[2], arrivals[2]; /* the broker's end, then the sentry's */
};

void fake_broker_open(struct fake_broker *broker);
void fake_broker_close(struct fake_broker *broker);

/* `link` is closed here, or is -1. */
void fake_broker_answer(struct fake_broker *broker, int error, int link);

/* The oldest question that the test has not looked at, as "NAME:PORT"; empty if there is none. */
const char *fake_broker_question(struct fake_broker *broker);

/* Each returns the broker's end of a new link. */
int fake_broker_grant(struct fake_broker *broker);
int fake_broker_arrive(struct fake_broker *broker, uint16_t port);

/* Runs the loop for long enough to do all that is ready. */
void fake_broker_settle(struct fake_broker *broker);

/* The guest's side. Nothing blocks. */
struct socket *guest_socket(struct network *network, int family, int type);
int guest_connect(struct network *network, struct socket *socket, in_addr_t address, uint16_t port);
long guest_send(struct network *network, struct socket *socket, const void *data, size_t size);
long guest_receive(struct network *network, struct socket *socket, void *data, size_t size);
void guest_close_all(struct network *network);
