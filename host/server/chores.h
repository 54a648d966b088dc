/* What the server does to its sandboxes with no request. */
#pragma once

#include "host/server/server.h"

/* Takes up those that an earlier server left, and that no live one holds. */
int chores_adopt(struct server *server, struct problem *problem);

/* A thread's body, given the server, until that stops. It ends those whose time is up, and settles the
 * unsettled. */
void *chores_run(void *context);

/* Once no other thread is left: saves every sandbox, and lets go of it. False if some could not be saved. */
bool chores_put_away(struct server *server);
