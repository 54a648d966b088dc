#include "host/doctor/doctor.h"

#include "base/scope.h"
#include "host/doctor/check.h"
#include "host/text/escape.h"

#include <cjson/cJSON.h>
#include <string.h>

enum { NAME_WIDTH = 18, VERDICT_WIDTH = 9, INDENT = 2 + VERDICT_WIDTH + NAME_WIDTH, LINE_WIDTH = 100 };

static const struct check_group *const groups[] = {&required_checks, &wall_checks, &speed_checks,
                                                   &resource_checks, &sandbox_checks};

static void print_advice(FILE *stream, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        const char *space = length > LINE_WIDTH - INDENT ? memrchr(text, ' ', LINE_WIDTH - INDENT + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        fprintf(stream, "%*s%.*s\n", INDENT, "", (int)length, text);
        text += length + (space != NULL);
    }
}

/* This and the next give false when memory is short. */
static bool print_finding(FILE *stream, const struct check *check, const struct finding *finding)
{
    AUTO_FREE char *detail = escape_text(finding->detail, ESCAPE_FOR_TERMINAL);
    if (!detail)
        return false;
    fprintf(stream, "  %-*s%-*s%s\n", VERDICT_WIDTH, finding->ok ? "ok" : "MISSING", NAME_WIDTH, check->name,
            detail);
    if (!finding->ok)
        print_advice(stream, finding->advice);
    return true;
}

static bool add_finding(cJSON *list, const struct check_group *group, const struct check *check,
                        const struct finding *finding)
{
    AUTO_FREE char *detail = escape_text(finding->detail, ESCAPE_FOR_JSON);
    cJSON *entry = cJSON_CreateObject();
    return cJSON_AddItemToArray(list, entry) && detail &&
           cJSON_AddStringToObject(entry, "name", check->name) &&
           cJSON_AddStringToObject(entry, "group", group->name) &&
           cJSON_AddBoolToObject(entry, "ok", finding->ok) &&
           cJSON_AddStringToObject(entry, "detail", detail) &&
           (finding->ok ? cJSON_AddNullToObject(entry, "advice")
                        : cJSON_AddStringToObject(entry, "advice", finding->advice));
}

/* The findings go to `list`, or to `stream` if there is none. Gives whether a sandbox ran, or -ENOMEM. */
static int run_checks(FILE *stream, cJSON *list)
{
    bool sandbox_ran = false;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const struct check_group *group = groups[i];
        if (!list)
            fprintf(stream, "%s\n", group->title);
        for (const struct check *check = group->checks; check < group->checks + group->count; check++) {
            struct finding finding = check_run(check);
            sandbox_ran |= finding.sandbox_ran;
            if (!(list ? add_finding(list, group, check, &finding) : print_finding(stream, check, &finding)))
                return -ENOMEM;
        }
    }
    return sandbox_ran;
}

static int examine_as_text(FILE *stream)
{
    int can_run = TRY(run_checks(stream, NULL));
    fprintf(stream, "\nSandboxes %s run on this host.\n", can_run ? "can" : "cannot");
    return can_run;
}

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

static int examine_as_json(FILE *stream)
{
    CLEANUP(delete_json) cJSON *report = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(report, "checks");
    if (!list)
        return -ENOMEM;
    int can_run = TRY(run_checks(stream, list));
    AUTO_FREE char *text = cJSON_AddBoolToObject(report, "can_run", can_run) ? cJSON_Print(report) : NULL;
    if (!text)
        return -ENOMEM;
    fprintf(stream, "%s\n", text);
    return can_run;
}

int doctor_examine(FILE *stream, bool json, struct problem *problem)
{
    int can_run = json ? examine_as_json(stream) : examine_as_text(stream);
    return can_run < 0 ? OUT_OF_MEMORY(problem) : can_run;
}
