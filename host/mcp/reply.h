/* A tool's result: a block of the guest's text, its images, and last a block of the server's own notes. */
#pragma once

#include "host/mcp/excerpt.h"
#include "host/mcp/settings.h"
#include "host/text/strings.h"

#include <cjson/cJSON.h>

struct reply {
    const struct mcp_settings *settings;
    struct excerpt output;
    cJSON *images;
    uint64_t image_bytes, images_left_out;
    struct strings notes;
    bool failed;
};

struct reply reply_create(const struct mcp_settings *settings);

/* One line, which may hold any bytes. */
void reply_note(struct reply *reply, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define REPLY_FAIL(reply, ...) ((reply)->failed = true, reply_note(reply, __VA_ARGS__))

/* The media type, by the first bytes, or NULL. */
const char *image_type(const void *bytes, size_t size);

/* Counts it as left out if it is no image or does not fit. */
void reply_add_image(struct reply *reply, const void *bytes, size_t size);

/* Gives the result, and frees the rest. */
cJSON *reply_finish(struct reply *reply);
