/* Serves HTTP on a listening socket, with a thread for each connection. */
#pragma once

#include "host/server/server.h"

struct MHD_Daemon;

/* Takes the socket. NULL after a problem. */
struct MHD_Daemon *http_start(struct server *server, int listener, struct problem *problem);

/* Closes every connection, and waits for the handlers. */
void http_stop(struct MHD_Daemon *daemon);
