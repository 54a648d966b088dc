/* Templates: snapshots of a Python that has done its imports and waits for a command.
 *
 * A template is a recipe, and a build of it for each key: the interpreter, the number of cores, and the
 * variables that libraries read only once. A build that is missing is made on demand, which takes seconds.
 * Any number of threads and processes may use, build and remove one template at once. */
#pragma once

#include "host/job/request.h"
#include "host/text/path.h"
#include "host/text/problem.h"

#include <time.h>

/* These need no recipe. The first has whichever of numpy, pandas and matplotlib the interpreter has, and the
 * second imports nothing. */
#define DATA_TEMPLATE "data"
#define PLAIN_TEMPLATE "plain"

/* Where a build says what it is doing, and shows the output of a step that failed. NULL is silence. */
struct template_progress {
    void (*say)(void *context, const char *line); /* raw text, with no newline */
    void *context;
};

struct template_recipe {
    const char *imports;              /* modules, separated by commas */
    const char *setup, *requirements; /* files on the host, of which the template keeps copies */
};

/* Makes or replaces a template. Any field of the recipe may be NULL. `request` has no command: it gives the
 * interpreter, and the network and limits for building. After a failure the old template is as it was. */
int template_build(const char *name, const struct template_recipe *wish, const struct request *request,
                   const struct template_progress *progress, struct problem *problem);

int template_remove(const char *name, struct problem *problem);

struct template_summary {
    const char *name, *python, *imports; /* the last two may be empty */
    const char *folder;                  /* in the store; a built-in one may not be there yet */
    const char *damage;                  /* why its recipe cannot be read, or empty */
    bool has_setup, has_requirements;
    size_t builds;
    uint64_t bytes; /* on disk */
    time_t built;   /* the latest build's time, or 0 */
};

/* In order of name. The summary lasts for the call. */
int template_list(void (*each)(void *context, const struct template_summary *summary), void *context,
                  struct problem *problem);

/* One build, held open: it stays whole even if the template is replaced or removed. */
struct template_use {
    int snapshot;       /* read-only, for the sentry */
    int manifest;       /* see manifest.h */
    struct path path;   /* leads to `snapshot`, in this process */
    struct path python; /* the interpreter that the run must use, whatever the request's says */
    bool fresh;         /* it was built for this use */
};

/* Finds or makes the build that suits a request's interpreter, cores and variables. It reads no more than it
 * must, so check the manifest before any guest runs. Call template_close afterwards, even after a
 * failure. */
int template_open(struct template_use *use, const char *name, const struct request *request,
                  const struct template_progress *progress, struct problem *problem);
void template_close(struct template_use *use);

/* Replaces a build that is not current, or that the sentry could not restore, and opens the new one. `reason`
 * is for the progress line. */
#define TEMPLATE_OUTDATED "files that it uses have changed on the host"
int template_renew(struct template_use *use, const char *name, const struct request *request,
                   const char *reason, const struct template_progress *progress, struct problem *problem);

/* 1 if the host's files are as the build saw them, and 0 if not. */
int template_is_current(const struct template_use *use, const struct request *request,
                        struct problem *problem);
