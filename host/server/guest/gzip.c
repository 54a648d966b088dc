#include "host/server/guest/gzip.h"

#include "base/scope.h"
#include "host/server/guest/failures.h"

#include <dlfcn.h>
#include <pthread.h>
#include <strings.h>
#include <zlib.h>

enum { GZIP_ONLY = 16, PIECE_BYTES = 32768 };

struct gzip {
    struct exchange *exchange;
    z_stream stream;
    bool ended;
    char piece[PIECE_BYTES];
};

static struct {
    __typeof__(inflateInit2_) *start;
    __typeof__(inflate) *step;
    __typeof__(inflateEnd) *end;
} zlib;

static void load(void)
{
    void *library = dlopen("libz.so.1", RTLD_NOW);
    if (!library)
        return;
    zlib.start = dlsym(library, "inflateInit2_");
    zlib.step = dlsym(library, "inflate");
    zlib.end = dlsym(library, "inflateEnd");
}

int gzip_open(struct exchange *exchange, struct gzip **gzip)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    if (!encoding || !strcasecmp(encoding, "identity"))
        return 0;
    if (strcasecmp(encoding, "gzip") != 0)
        return exchange_fail(exchange, 415, "the only Content-Encoding supported is gzip");
    pthread_once(&once, load);
    if (!zlib.start || !zlib.step || !zlib.end)
        return exchange_fail(exchange, 415, "gzip needs libz.so.1, which the server's host lacks");
    AUTO_FREE struct gzip *made = calloc(1, sizeof *made);
    if (!made || zlib.start(&made->stream, GZIP_ONLY + MAX_WBITS, ZLIB_VERSION, sizeof(z_stream)) != Z_OK)
        return fail_for(exchange, server_out_of_memory);
    made->exchange = exchange;
    *gzip = TAKE(made);
    return 0;
}

void gzip_free(struct gzip **gzip)
{
    if (*gzip)
        zlib.end(&(*gzip)->stream);
    free(*gzip);
}

int gzip_feed(struct gzip *gzip, const void *data, size_t size, int (*take)(void *, const char *, size_t),
              void *state)
{
    z_stream *stream = &gzip->stream;
    stream->next_in = (Bytef *)data;
    stream->avail_in = (uInt)size;
    for (bool full = true; full && !gzip->ended; full = !stream->avail_out) {
        stream->next_out = (Bytef *)gzip->piece;
        stream->avail_out = PIECE_BYTES;
        int result = zlib.step(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return exchange_fail(gzip->exchange, 400, "the body is not valid gzip");
        gzip->ended = result == Z_STREAM_END;
        TRY(take(state, gzip->piece, PIECE_BYTES - stream->avail_out));
    }
    return stream->avail_in ? exchange_fail(gzip->exchange, 400, "more follows the body's gzip stream") : 0;
}

int gzip_finish(struct gzip *gzip)
{
    return gzip->ended ? 0 : exchange_fail(gzip->exchange, 400, "the body's gzip stream is cut short");
}
