#include "host/server/run.h"

#include "base/scope.h"
#include "host/server/control.h"
#include "host/server/fields.h"
#include "host/server/log.h"
#include "host/server/network.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

enum { DEFAULT_SECONDS = 30 };

#define OUTPUT_MAX (4 * MIB)

/* A reply outlasts its run's place, so --max-sandboxes does not bound them. */
#define UNREAD_MAX (256 * MIB)

static struct quantity_text quantity_of(const cJSON *item)
{
    struct quantity_text quantity;
    int length = cJSON_IsString(item)
                     ? snprintf(quantity.text, sizeof quantity.text, "%s", item->valuestring)
                     : snprintf(quantity.text, sizeof quantity.text, "%.15g", item->valuedouble);
    return length < (int)sizeof quantity.text ? quantity : (struct quantity_text){""};
}

static int set_option(struct run *run, glovebox_options *options, const char *name, const char *value)
{
    glovebox_error error;
    return glovebox_options_set(options, name, value, &error) < 0 ? exchange_fail_with(run->exchange, &error)
                                                                  : 0;
}

/* A `usual` of NEVER leaves the option as the operator set it. */
static int narrow_time(struct run *run, glovebox_options *options, const char *key, const char *option,
                       nanoseconds usual, nanoseconds most)
{
    const cJSON *item = member_of(run->body, key);
    nanoseconds time = MIN(usual, most);
    if (item && (!parse_time(quantity_of(item).text, &time) || !time || time > most))
        return exchange_fail(
            run->exchange, 400,
            "'%s' takes a time such as 10 or \"500ms\", above zero and within the limit of %s", key,
            format_time(most).text);
    return item || usual != NEVER ? set_option(run, options, option, format_time(time).text) : 0;
}

static int narrow_size(struct run *run, glovebox_options *options, const char *key, const char *option,
                       uint64_t most)
{
    const cJSON *item = member_of(run->body, key);
    uint64_t size = most;
    if (item && (!parse_size(quantity_of(item).text, &size) || !size || size > most))
        return exchange_fail(run->exchange, 400,
                             "'%s' takes a size such as \"64M\", above zero and within the limit of %s", key,
                             format_size(most).text);
    return set_option(run, options, option, format_size(size).text);
}

static int choose_options(struct run *run, glovebox_options *options)
{
    const struct server_settings *settings = &run->server->settings;
    const struct command_limits *limits = &settings->limits;
    TRY(narrow_time(run, options, "timeout", "timeout", DEFAULT_SECONDS * SECOND,
                    MIN(limits->timeout, settings->lifetime)));
    TRY(narrow_time(run, options, "cpu_time", "cpu-time", NEVER, limits->cpu_time));
    TRY(narrow_size(run, options, "memory", "memory", settings->memory));
    TRY(narrow_size(run, options, "max_output", "max-output", MIN(limits->max_output, OUTPUT_MAX)));
    TRY(set_variables(run->exchange, options, run->body, "env"));
    const char *template =
        member_of(run->body, "template") ? text_of(run->body, "template") : settings->template;
    if (template)
        TRY(set_option(run, options, "template", template));
    const cJSON *allowed = member_of(run->body, "allow");
    AUTO_FREE char *policy = allowed ? network_allowing(settings, allowed) : strdup(settings->policy);
    if (!policy)
        return exchange_reply_json(run->exchange, 500, NULL);
    TRY(check_network_rules(run->exchange, allowed, NULL));
    TRY(set_option(run, options, "policy-json", policy));
    return set_option(run, options, "ceiling-json", settings->policy);
}

static int perform(struct run *run, const glovebox_options *options)
{
    glovebox_error error;
    make_secret(run->name, sizeof run->name, "rn");
    if (glovebox_sandbox_create(run->name, options, GLOVEBOX_OWNER_REMOVES, &run->owner, &error) < 0)
        return exchange_fail_with(run->exchange, &error);
    run->server->metrics.runs++;
    TRY(run_put_files(run));
    TRY(run_script(run));
    TRY(run_take_files(run));
    return exchange_reply_json(run->exchange, 200, TAKE(run->reply));
}

static void run_close(struct run *run)
{
    if (run->owner >= 0)
        glovebox_sandbox_remove(run->name, NULL);
    scope_close(&run->owner);
    glovebox_free(run->before);
    cJSON_Delete(run->reply);
}

int run_once(struct exchange *exchange, struct server *server)
{
    static const struct field fields[] = {{"code", FIELD_TEXT},
                                          {"files", FIELD_OBJECT},
                                          {"stdin", FIELD_TEXT},
                                          {"args", FIELD_TEXT_LIST},
                                          {"env", FIELD_TEXT_MAP},
                                          {"template", FIELD_TEXT},
                                          {"allow", FIELD_TEXT_LIST},
                                          {"timeout", FIELD_TEXT_OR_NUMBER},
                                          {"cpu_time", FIELD_TEXT_OR_NUMBER},
                                          {"memory", FIELD_TEXT_OR_NUMBER},
                                          {"max_output", FIELD_TEXT_OR_NUMBER},
                                          {0}};
    const cJSON *body = read_fields(exchange, LARGE_BODY_MAX, fields);
    if (!member_of(body, "code"))
        return exchange_fail(exchange, 400, "'code' is needed");
    struct run run = {.exchange = exchange, .server = server, .body = body, .owner = -1};
    AUTO_OPTIONS options = server_settings_options(&server->settings);
    TRY(options ? choose_options(&run, options) : exchange_reply_json(exchange, 500, NULL));
    glovebox_options_on_progress(options, log_progress, NULL);
    if (server->reply_bytes > UNREAD_MAX)
        return exchange_fail(exchange, 429, "too many large replies have yet to be read");
    if (!registry_take_place(server)) {
        glovebox_error error;
        describe_lack(server, NO_PLACE, &error);
        return exchange_fail_with(exchange, &error);
    }
    run.reply = cJSON_CreateObject();
    int result = perform(&run, options);
    run_close(&run);
    registry_leave_place(server);
    return result;
}
