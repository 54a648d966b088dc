/* One connection of the guest's, as the thread that serves it sees it: buffered input, and output that waits
 * for the guest to read. */
#pragma once

#include "host/connector/worker/request.h"

struct guest {
    int fd;
    const char *at, *end; /* what is unread in `input` */
    char input[HEAD_BYTES];
};

/* Reads what has come. -EAGAIN if nothing has, -EPIPE at the end, and -EMSGSIZE if the buffer is full. */
int guest_fill(struct guest *guest);

/* Moves the next head out of the input, and returns its size. A guest that idles gets -ETIMEDOUT. */
long guest_take_head(struct guest *guest, char head[HEAD_BYTES]);

int guest_send(const struct guest *guest, const char *data, size_t size);

/* Ends our side, and reads the rest of an upload, so that a client that is still sending sees its reply. */
void guest_finish(struct guest *guest);
