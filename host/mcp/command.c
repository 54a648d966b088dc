/* glovebox mcp: the operator's options. */
#include "base/scope.h"
#include "host/cli/messages.h"
#include "host/cli/option_list.h"
#include "host/cli/options.h"
#include "host/mcp/server.h"
#include "host/text/strings.h"
#include "host/text/units.h"

#include <string.h>

static bool is_named(const char *word, const char *name)
{
    size_t length = strlen(name);
    return starts_with(word, "--") && starts_with(word + 2, name) && strchr("=", word[2 + length]);
}

/* Gives whether the option is one of the server's own. */
static bool set_own(struct mcp_settings *settings, const char *word, const char *value,
                    struct problem *problem)
{
    const struct {
        const char *name;
        bool (*parse)(const char *text, uint64_t *amount);
        uint64_t *amount, least, most;
        const char *range;
    } rows[] = {
        {"max-text", parse_size, &settings->max_text, 256, 16 * MIB, "a size from 256 to 16M"},
        {"max-images", parse_size, &settings->max_images, 0, 64 * MIB, "a size from 0 to 64M"},
        {"max-sandboxes", parse_count, &settings->max_sandboxes, 1, MCP_MOST_SANDBOXES,
         "a number from 1 to 256"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!is_named(word, rows[i].name))
            continue;
        if (!rows[i].parse(value, rows[i].amount) || *rows[i].amount < rows[i].least ||
            *rows[i].amount > rows[i].most)
            (void)PROBLEM(problem, "--%s takes %s, not '%s'", rows[i].name, rows[i].range, value);
        return true;
    }
    if (!is_named(word, "reclaim-after"))
        return false;
    if (!parse_time(value, &settings->reclaim_after))
        (void)PROBLEM(problem, "--reclaim-after takes a time such as 30m, or none, not '%s'", value);
    return true;
}

static bool is_for_sandboxes(const char *word)
{
    for (const struct listed_option *option = list_options(); option->name; option++)
        if (is_named(word, option->name))
            return takes_option(TAKES_CREATE, option);
    return false;
}

/* Gives the word after the option and its value. */
static char *const *take_option(struct mcp_settings *settings, glovebox_options *options, char *const *words,
                                struct problem *problem)
{
    const char *equals = strchr(words[0], '='), *value = equals ? equals + 1 : words[1] ? words[1] : "";
    if (set_own(settings, words[0], value, problem))
        return words + (equals || !words[1] ? 1 : 2);
    if (!is_for_sandboxes(words[0]))
        (void)PROBLEM(problem, "mcp does not take '%s'; see glovebox mcp --help", words[0]);
    if (is_named(words[0], "timeout"))
        parse_time(value, &settings->timeout);
    settings->one_sandbox_ever |= is_named(words[0], "max-sent") || is_named(words[0], "max-connections");
    return parse_option(options, words, problem);
}

int command_mcp(char *const *words)
{
    AUTO_OPTIONS options = make_options();
    if (!options)
        return STATUS_FAILED;
    struct mcp_settings settings = {options, .reclaim_after = 3600 * SECOND, .max_text = 20 * KIB,
                                    .max_images = 2 * MIB, .max_sandboxes = 8};
    struct problem problem = {0};
    /* A sandbox that is asleep has no process that could remove it when the server is killed. */
    take_option(&settings, options, (char *[]){"--idle=none", NULL}, &problem);
    take_option(&settings, options, (char *[]){"--timeout=30", NULL}, &problem);
    for (words++; *words && !problem.status; words = take_option(&settings, options, words, &problem))
        if (asks_for_help(*words))
            return print_command_help("mcp");
    if (problem.status) {
        say("%s", problem.message);
        return STATUS_FAILED;
    }
    if (settings.one_sandbox_ever)
        settings.max_sandboxes = 1;

    /* This finds an unusable store now, and deletes what a killed server left asleep. */
    glovebox_error error;
    AUTO_FREE char *listing = NULL;
    if (glovebox_sandbox_list(&listing, &error) < 0 || glovebox_options_check(options, &error) < 0)
        return status_for(error.code, &error);
    mcp_serve(&settings);
}
