/* Inflates a request's body as it comes. zlib is loaded at its first use, so that no other command pays. */
#pragma once

#include "host/server/exchange.h"

struct gzip;

/* By the request's Content-Encoding. `*gzip` stays NULL for a plain body. */
int gzip_open(struct exchange *exchange, struct gzip **gzip);
void gzip_free(struct gzip **gzip);

/* `take` bounds what comes out, and gives -1 to stop. */
int gzip_feed(struct gzip *gzip, const void *data, size_t size, int (*take)(void *, const char *, size_t),
              void *state);
int gzip_finish(struct gzip *gzip);
