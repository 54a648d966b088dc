#include "host/server/settings.h"

#include "base/scope.h"
#include "host/cli/option_list.h"
#include "host/text/units.h"

#include <sched.h>
#include <string.h>

enum { OVERCOMMIT = 4, STORED_PER_RUNNING = 10, COUNT_MAX = 1000000, DEFAULT_CPUS = 2, DERIVED = 0 };

struct parser {
    struct server_settings *settings;
    glovebox_options *checked; /* every option that is the library's */
    nanoseconds timeout, cpu_time;
    uint64_t cpus;
    bool has_max_files;
};

static int take_count(const char *name, const char *value, uint64_t *count, struct problem *problem)
{
    if (!parse_count(value, count) || !*count || *count > COUNT_MAX)
        return PROBLEM(problem, "--%s takes a number from 1 to %d, not '%s'", name, COUNT_MAX, value);
    return 0;
}

/* The library has checked the value. */
static void note_limit(struct parser *parser, const char *name, const char *value)
{
    struct server_settings *settings = parser->settings;
    if (!strcmp(name, "timeout"))
        parse_time(value, &parser->timeout);
    else if (!strcmp(name, "cpu-time"))
        parse_time(value, &parser->cpu_time);
    else if (!strcmp(name, "cpus"))
        parse_count(value, &parser->cpus);
    else if (!strcmp(name, "memory"))
        parse_size(value, &settings->memory);
    else if (!strcmp(name, "max-output"))
        parse_size(value, &settings->limits.max_output);
    else if (!strcmp(name, "max-files"))
        parser->has_max_files = parse_size(value, &settings->limits.max_files);
}

static int take_library_option(struct parser *parser, const char *name, const char *value,
                               struct problem *problem)
{
    struct server_settings *settings = parser->settings;
    glovebox_error error;
    if (glovebox_options_set(parser->checked, name, value, &error) < 0)
        return PROBLEM(problem, "%.1000s", error.message);
    note_limit(parser, name, value);
    if (!strcmp(name, "template"))
        settings->template = value;
    else if (!strcmp(name, "lifetime"))
        parse_time(value, &settings->lifetime);
    else if (strcmp(name, "allow") != 0 && strcmp(name, "policy") != 0 &&
             strings_add(&settings->words, "--%s=%s", name, value) < 0)
        return OUT_OF_MEMORY(problem);
    return 0;
}

static int take_option(struct parser *parser, const char *name, const char *value, struct problem *problem)
{
    struct server_settings *settings = parser->settings;
    if (!strcmp(name, "listen")) {
        settings->listen = value;
        return 0;
    }
    if (!strcmp(name, "max-sandboxes"))
        return take_count(name, value, &settings->max_sandboxes, problem);
    if (!strcmp(name, "max-stored"))
        return take_count(name, value, &settings->max_stored, problem);
    if (!strcmp(name, "request-timeout")) {
        nanoseconds *time = &settings->request_timeout;
        if (!parse_time(value, time) || *time < 100 * MILLISECOND || *time > 3600 * SECOND)
            return PROBLEM(problem, "--request-timeout takes a time from 100ms to 1h, not '%s'", value);
        return 0;
    }
    if (!strcmp(name, "publish"))
        return PROBLEM(problem, "serve does not take --publish, since its sandboxes cannot share a port");
    for (const struct listed_option *option = list_options(); option->name; option++)
        if (option->create && !strcmp(name, option->name))
            return take_library_option(parser, name, value, problem);
    return PROBLEM(problem, "serve has no option --%s; see glovebox serve --help", name);
}

static void derive_limits(struct parser *parser)
{
    struct server_settings *settings = parser->settings;
    if (parser->cpu_time == DERIVED &&
        __builtin_mul_overflow(parser->timeout, parser->cpus, &parser->cpu_time))
        parser->cpu_time = NEVER;
    settings->limits.timeout = parser->timeout;
    settings->limits.cpu_time = parser->cpu_time;
    if (!parser->has_max_files)
        settings->limits.max_files = settings->memory;
    uint64_t host_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * PAGE_BYTES;
    if (!settings->max_sandboxes)
        settings->max_sandboxes = MAX(OVERCOMMIT * host_memory / settings->memory, 1);
    if (!settings->max_stored)
        settings->max_stored = STORED_PER_RUNNING * settings->max_sandboxes;
}

static int choose_key(struct server_settings *settings, struct problem *problem)
{
    char made[TOKEN_BYTES];
    make_secret(made, sizeof made, "e2b_");
    const char *given = getenv("GLOVEBOX_API_KEY");
    settings->made_key = !given;
    settings->key = strdup(given ? given : made);
    if (!settings->key)
        return OUT_OF_MEMORY(problem);
    /* The processes that serve a sandbox inherit the environment, and have no need of it. */
    unsetenv("GLOVEBOX_API_KEY");
    bool plain = settings->key[0];
    for (const char *letter = settings->key; *letter; letter++)
        plain &= *letter > ' ' && *letter <= '~';
    return plain ? 0
                 : PROBLEM(problem, "GLOVEBOX_API_KEY must be printable ASCII with no spaces, and not empty; "
                                    "unset it to have a key made");
}

int server_settings_parse(struct server_settings *settings, char *const *words, struct problem *problem)
{
    *settings = (struct server_settings){.listen = "127.0.0.1:8420",
                                         .request_timeout = 10 * SECOND,
                                         .lifetime = SECOND * 24 * 3600,
                                         .memory = GIB,
                                         .limits.max_output = 64 * MIB};
    cpu_set_t cores;
    int available = sched_getaffinity(0, sizeof cores, &cores) ? DEFAULT_CPUS : CPU_COUNT(&cores);
    AUTO_OPTIONS checked = glovebox_options_new();
    struct parser parser = {settings, checked, NEVER, DERIVED, (uint64_t)MIN(available, DEFAULT_CPUS), false};
    if (!checked || strings_add(&settings->words, "--timeout=none") < 0 ||
        strings_add(&settings->words, "--idle=none") < 0)
        return OUT_OF_MEMORY(problem);
    while (*words) {
        const char *word = *words++, *equals = strchr(word, '=');
        if (!starts_with(word, "--"))
            return PROBLEM(problem, "serve takes only options, not '%s'", word);
        if (!equals && !*words)
            return PROBLEM(problem, "%s needs a value; see glovebox serve --help", word);
        AUTO_FREE char *name = strndup(word + 2, strcspn(word + 2, "="));
        TRY(name ? take_option(&parser, name, equals ? equals + 1 : *words++, problem)
                 : OUT_OF_MEMORY(problem));
    }
    derive_limits(&parser);
    glovebox_error error;
    if (glovebox_options_check(checked, &error) < 0 ||
        glovebox_options_policy(checked, &settings->policy, &error) < 0)
        return PROBLEM(problem, "%.1000s", error.message);
    return choose_key(settings, problem);
}

void server_settings_free(struct server_settings *settings)
{
    strings_free(&settings->words);
    glovebox_free(settings->policy);
    free(settings->key);
}

glovebox_options *server_settings_options(const struct server_settings *settings)
{
    AUTO_OPTIONS options = glovebox_options_new();
    size_t used;
    for (size_t i = 0; options && i < settings->words.count; i++)
        if (glovebox_options_parse(options, (const char *[]){settings->words.items[i], NULL}, &used, NULL) <
            0)
            return NULL;
    return TAKE(options);
}
