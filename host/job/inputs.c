#include "host/job/inputs.h"

#include "host/text/path.h"
#include "host/text/strings.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void input_free(struct job_input *input)
{
    free(input->name);
    free(input->source);
}

static int append(struct inputs *inputs, struct job_input input, const char *name, const char *source,
                  struct problem *problem)
{
    if (inputs->count == inputs->capacity) {
        size_t capacity = MAX(2 * inputs->capacity, 16);
        struct job_input *items = reallocarray(inputs->items, capacity, sizeof *items);
        if (!items)
            return OUT_OF_MEMORY(problem);
        inputs->items = items;
        inputs->capacity = capacity;
    }
    input.name = strdup(name);
    input.source = source ? strdup(source) : NULL;
    inputs->items[inputs->count++] = input;
    return !input.name || (source && !input.source) ? OUT_OF_MEMORY(problem) : 0;
}

static int add_found(struct inputs *inputs, const FTSENT *found, const char *place, struct problem *problem)
{
    if (found->fts_info == FTS_NS || found->fts_info == FTS_DNR || found->fts_info == FTS_ERR)
        return PROBLEM(problem, "cannot read %s: %s", found->fts_path, strerror(found->fts_errno));
    const struct stat *status = found->fts_statp;
    struct job_input input = {.kind = CONTROL_FILE,
                              .named = found->fts_level == FTS_ROOTLEVEL,
                              .mode = status->st_mode & S_IXUSR ? 0755 : 0644,
                              .device = status->st_dev,
                              .inode = status->st_ino};
    if (S_ISDIR(status->st_mode))
        input.kind = CONTROL_FOLDER;
    else if (S_ISLNK(status->st_mode))
        input.kind = CONTROL_LINK;
    else if (!S_ISREG(status->st_mode) && !input.named)
        return 0;

    const char *name = path_within(place, GUEST_HOME);
    if (!name)
        return PROBLEM(problem, "cannot copy %s: its path is too long", found->fts_path);
    return name[0] ? append(inputs, input, name, found->fts_path, problem) : 0;
}

static int add_tree(struct inputs *inputs, const char *source, const char *place, struct problem *problem)
{
    char *roots[] = {(char *)source, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return PROBLEM(problem, "cannot read %s: %s", source, strerror(errno));
    int result = 0;
    for (const FTSENT *found; result == 0 && (found = fts_read(walk));) {
        const char *rest = found->fts_path + strlen(source);
        if (found->fts_info != FTS_DP)
            result = add_found(inputs, found, path_resolve(place, rest + strspn(rest, "/")).text, problem);
    }
    fts_close(walk);
    return result;
}

/* "." brings its contents, as it does for cp. */
static struct path own_name(const char *source)
{
    bool contents = !strcmp(source, ".") || !strcmp(source, "./") || ends_with(source, "/.");
    return path_format("%s", contents ? "." : path_name(path_absolute(source).text));
}

int inputs_add(struct inputs *inputs, const char *source, const char *name, struct problem *problem)
{
    if (access(source, R_OK))
        return PROBLEM(problem, "cannot read %s: %s", source, strerror(errno));
    struct path place = path_resolve(GUEST_HOME, name ? name : own_name(source).text);
    if (name && !path_is_folder(source) && (ends_with(name, "/") || !strcmp(place.text, GUEST_HOME)))
        place = path_resolve(place.text, path_name(source));
    if (!path_within(place.text, GUEST_HOME))
        return PROBLEM(problem,
                       "cannot copy %s to %s, which is outside the working folder; use --mount for that",
                       source, name ? name : "its own name");

    for (struct path parent = path_parent(place.text); strlen(parent.text) > strlen(GUEST_HOME);
         parent = path_parent(parent.text))
        TRY(append(inputs, (struct job_input){.kind = CONTROL_FOLDER}, path_within(parent.text, GUEST_HOME),
                   source, problem));
    return add_tree(inputs, source, place.text, problem);
}

int inputs_add_stdin(struct inputs *inputs, const char *name, struct problem *problem)
{
    return append(inputs, (struct job_input){.kind = CONTROL_FILE, .mode = 0644}, name, NULL, problem);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct job_input *)a)->name, ((const struct job_input *)b)->name);
}

static bool same_thing(const struct job_input *a, const struct job_input *b)
{
    return a->kind == b->kind &&
           (a->kind == CONTROL_FOLDER || (a->device == b->device && a->inode == b->inode));
}

/* Naming a link brings its target, which then stands in for the link that came with its folder. */
static bool supersedes(const struct job_input *a, const struct job_input *b)
{
    return a->named && b->kind == CONTROL_LINK &&
           !strcmp(path_real(a->source).text, path_real(b->source).text);
}

static const char *source_name(const struct job_input *input)
{
    return input->source ? input->source : "standard input";
}

int inputs_settle(struct inputs *inputs, struct problem *problem)
{
    if (!inputs->count)
        return 0;
    qsort(inputs->items, inputs->count, sizeof *inputs->items, by_name);
    int result = 0;
    struct job_input *last = inputs->items;
    for (struct job_input *next = last + 1; next < inputs->items + inputs->count; next++) {
        if (by_name(last, next)) {
            *++last = *next;
            continue;
        }
        if (supersedes(next, last)) {
            input_free(last);
            *last = *next;
            continue;
        }
        if (!same_thing(last, next) && !supersedes(last, next))
            result = PROBLEM(problem, "%s and %s would both be copied to %s; rename one with --in PATH:NAME",
                             source_name(last), source_name(next), last->name);
        input_free(next);
    }
    inputs->count = (size_t)(last - inputs->items) + 1;
    return result;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        input_free(&inputs->items[i]);
    free(inputs->items);
    *inputs = (struct inputs){0};
}
