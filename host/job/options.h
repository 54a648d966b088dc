/* The options of a request, by their command-line names. One table serves the parser, the stored settings,
 * the help, the man page and shell completion. */
#pragma once

#include "host/job/request.h"
#include "host/text/problem.h"

/* Where an option applies. */
enum option_scope {
    SCOPE_ONE_SHOT = 1, /* a run in a sandbox of its own */
    SCOPE_CREATE = 2,   /* a lasting sandbox */
    SCOPE_COMMAND = 4,  /* one command in a lasting sandbox */
};

/* `name` has no dashes in front, and `value` is NULL for a switch. The request borrows `value`. */
int request_set(struct request *request, const char *name, const char *value, struct problem *problem);

/* Reads the option at `words`, which is NULL-terminated and borrowed. Gives the word after the option and its
 * value, even if it sets `problem`. */
char *const *request_parse_option(struct request *request, char *const *words, struct problem *problem);

bool request_has(const struct request *request, const char *name);

/* Refuses an option that was given and does not apply in `scope`. */
int request_check_scope(const struct request *request, enum option_scope scope, struct problem *problem);

/* Adds a word, "--name=value", for each option that was given. The host's paths in them are absolute, so the
 * words mean the same in any folder. A proxy's password is refused, because the words may be stored. */
int request_to_words(const struct request *request, struct strings *words, struct problem *problem);

/* The reverse. It adds to what the request has: a later value replaces an earlier one, and lists grow. The
 * request borrows from `words`. */
int request_from_words(struct request *request, const struct strings *words, struct problem *problem);

/* The table as a JSON array; see glovebox_describe_options. The caller frees it. NULL when memory is short.
 */
char *options_describe(void);
