/* What the caller asks for, in the terms of the command line. It borrows every string that is not in a list.
 */
#pragma once

#include "base/control.h"
#include "host/egress/options.h"
#include "host/text/strings.h"

enum request_source {
    SOURCE_PROGRAM, /* arguments[0] is a program in the guest */
    SOURCE_SCRIPT,  /* arguments[0] is a script on the host, or "-" */
    SOURCE_PYTHON,  /* the arguments are the interpreter's own, such as -c CODE */
};

/* What a person at the terminal is talking to. */
enum interaction { INTERACTION_NONE, INTERACTION_PROMPT, INTERACTION_SHELL };

struct request {
    enum request_source source;
    struct strings arguments;
    struct strings inputs, mounts, environment;
    const char *python, *out, *stdin_path, *report, *trace; /* each may be NULL */
    const char *template_name, *sandbox, *cwd;              /* likewise */
    const char *script_name;                                /* in the guest, or NULL for the script's own */
    nanoseconds lifetime, idle;                             /* of a lasting sandbox; or NEVER */
    uint64_t given;                                         /* see request_has */
    bool summary;
    struct limits limits;
    struct egress_options network;
    enum platform_kind platform;
    uint32_t terminal; /* as `streams` in struct console_setup */
    enum interaction interaction;
};

/* Marks a limit that follows from the others. */
#define LIMIT_DERIVED INT64_MIN

/* With every default set. */
struct request request_create(void);
void request_free(struct request *request);

/* The limits, with the derived ones worked out. */
struct limits request_limits(const struct request *request);

/* What a sentry needs to know of it before its command. */
struct config_body request_config(const struct request *request, const struct console_setup *console);

const char *platform_name(enum platform_kind platform);
