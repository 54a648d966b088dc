/* POST /v1/run: a script and its files in; its output, files and report out. It has a sandbox that no client
 * can name, and that goes when the request ends or the server dies. No file of the host's is involved. */
#pragma once

#include "host/server/server.h"

#define RUN_SCRIPT "main.py"

struct run {
    struct exchange *exchange;
    struct server *server;
    const cJSON *body;
    char name[ID_BYTES];
    int owner;
    glovebox_entry *before; /* the working folder as the script found it, in order of paths */
    size_t before_count;
    cJSON *reply;
};

/* Writes the script and the request's files. */
int run_put_files(struct run *run);

/* Runs the script, and adds its output and report to the reply. */
int run_script(struct run *run);

/* Adds the working folder's new and changed files. */
int run_take_files(struct run *run);

bool json_add_base64(cJSON *object, const char *key, const void *data, size_t size);
