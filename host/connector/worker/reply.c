#include "host/connector/worker/reply.h"

#include "host/text/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With the lines that we add, a head of this size still fits the buffer. */
enum { ORIGIN_HEAD_BYTES = PIECE_BYTES };

void reply_begin(struct reply *reply, const struct guest *guest, const struct http_request *request,
                 const char *secret)
{
    memset(reply, 0, offsetof(struct reply, buffer));
    reply->guest = guest;
    reply->request = request;
    reply->mask.secret = secret;
}

static void add_text(struct reply *reply, const char *text)
{
    reply->used = (size_t)(stpcpy(reply->buffer + reply->used, text) - reply->buffer);
}

static bool is_head_request(const struct reply *reply)
{
    return reply->request->method && !strcmp(reply->request->method, "HEAD");
}

static int send_head(struct reply *reply)
{
    const struct http_request *request = reply->request;
    bool bodiless = is_head_request(reply) || reply->status == 204 || reply->status == 304;
    mask_text(reply->mask.secret, reply->buffer, reply->used);
    if (reply->length >= 0 && !reply->encoded) {
        char line[64];
        snprintf(line, sizeof line, "Content-Length: %lld\r\n", (long long)reply->length);
        add_text(reply, line);
    } else if (!bodiless && !request->old_version) {
        reply->chunked = true;
        add_text(reply, "Transfer-Encoding: chunked\r\n");
    }
    reply->last = request->last || request->body.state != BODY_DONE;
    add_text(reply, reply->last ? "Connection: close\r\n\r\n" : "\r\n");
    reply->started = true;
    return guest_send(reply->guest, reply->buffer, reply->used);
}

static int take_status(struct reply *reply, char *line)
{
    const size_t version = strlen("HTTP/1.1");
    if (!starts_with(line, "HTTP/1.") || strlen(line) < version + strlen(" 200"))
        return -EPROTO;
    line[version - 1] = '1';
    reply->status = (int)strtol(line + version, NULL, 10);
    reply->length = -1;
    reply->encoded = false;
    return reply->status < 100 || reply->status == 101 ? -EPROTO : 1;
}

/* 1 if the header goes on to the guest. */
static int take_header(struct reply *reply, char *line)
{
    char *colon = strchr(line, ':');
    if (!colon)
        return -EPROTO;
    *colon = '\0';
    if (!is_http_token(line))
        return -EPROTO;
    if (!strcasecmp(line, "Content-Length")) {
        reply->length = http_length(trim(colon + 1));
        if (reply->length < 0)
            return -EPROTO;
    }
    reply->encoded |= !strcasecmp(line, "Transfer-Encoding");
    bool kept = !header_is_reserved(line);
    *colon = ':';
    return kept;
}

int reply_add_line(struct reply *reply, const char *line, size_t size)
{
    if (reply->started)
        return 0;
    while (size && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        size--;
    if (!size && reply->status >= 200)
        return send_head(reply);
    if (!size) {
        reply->used = 0;
        return 0;
    }
    if (reply->used + size > ORIGIN_HEAD_BYTES || memchr(line, '\0', size))
        return -EPROTO;
    char *copy = memcpy(reply->buffer + reply->used, line, size);
    copy[size] = '\0';
    if (TRY(reply->used ? take_header(reply, copy) : take_status(reply, copy))) {
        reply->used += size;
        add_text(reply, "\r\n");
    }
    return 0;
}

static int send_data(const struct reply *reply, const char *data, size_t size)
{
    if (!size || !reply->chunked)
        return guest_send(reply->guest, data, size);
    char line[32];
    TRY(guest_send(reply->guest, line, (size_t)snprintf(line, sizeof line, "%zx\r\n", size)));
    TRY(guest_send(reply->guest, data, size));
    return guest_send(reply->guest, "\r\n", 2);
}

int reply_add_body(struct reply *reply, const char *data, size_t size)
{
    if (!reply->started)
        return -EPROTO;
    for (size_t done = 0; done < size; done += PIECE_BYTES) {
        size_t ready = mask_piece(&reply->mask, data + done, MIN(size - done, PIECE_BYTES), reply->buffer);
        TRY(send_data(reply, reply->buffer, ready));
    }
    return 0;
}

int reply_end(struct reply *reply)
{
    TRY(send_data(reply, reply->mask.secret, reply->mask.held));
    return reply->chunked ? guest_send(reply->guest, "0\r\n\r\n", 5) : 0;
}

void reply_refuse(struct reply *reply, const char *status, const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t length = strlen("glovebox: \n") + strlen(cause);
    int size = snprintf(reply->buffer, sizeof reply->buffer,
                        "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                        "Connection: close\r\n\r\nglovebox: %s\n",
                        status, length, cause);
    guest_send(reply->guest, reply->buffer, (size_t)size - (is_head_request(reply) ? length : 0));
}
