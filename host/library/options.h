/* What is behind glovebox_options. */
#pragma once

#include "host/job/options.h"
#include "host/library/glovebox.h"
#include "host/template/template.h"

/* The options that only the library has. */
struct extras {
    const char *for_create, *for_command; /* the name of one that was given, or NULL */
    bool keep;
    bool join; /* attaches to the command that has the label, if there is one; it has no name */
    char *label, *policy, *ceiling; /* each may be NULL */
    struct winsize pty;             /* zeroed for none */
    struct strings metadata;
};

struct glovebox_options {
    struct strings words; /* each is valid; see request_from_words */
    struct extras extras;
    struct template_progress progress; /* the caller's own, which takes only text that is escaped */
};

/* Never NULL: for none it gives options that are empty. */
const glovebox_options *options_or_none(const glovebox_options *options);

/* Refuses the extras that do not apply in `scope`, which may be 0. */
int options_refuse_extras(const glovebox_options *options, unsigned scope, struct problem *problem);

/* It borrows the options. */
struct template_progress options_progress(const glovebox_options *options);
