#include "host/job/option_table.h"

#include <cjson/cJSON.h>

#define FIELD(member) offsetof(struct request, member)

/* A bit for each core must fit in a word, and ids end where Linux's do. */
enum { MAX_CPUS = 64, MAX_PIDS = 4 * 1024 * 1024 };

enum {
    OF_SANDBOX = SCOPE_ONE_SHOT | SCOPE_CREATE,
    OF_COMMAND = SCOPE_ONE_SHOT | SCOPE_COMMAND,
    OF_BOTH = OF_SANDBOX | OF_COMMAND, /* a lasting sandbox's value is the default for its commands */
};

const struct option_row option_rows[] = {
    {"python", "PATH", TEXT, FIELD(python), OF_SANDBOX,
     "the interpreter, with its packages (python3 on PATH)", .path = PATH_OR_COMMAND},
    {"template", "NAME", TEXT, FIELD(template_name), OF_SANDBOX, .help = "start from a warm template"},
    {"sandbox", "NAME", TEXT, FIELD(sandbox), SCOPE_COMMAND, .help = "run inside a lasting sandbox"},
    {"in", "PATH[:NAME]", LIST, FIELD(inputs), OF_BOTH, "copy a file or folder into the working folder",
     .path = PATH_PAIR},
    {"out", "DIR", TEXT, FIELD(out), OF_COMMAND, "afterwards, write new and changed files here",
     .path = PATH},
    {"mount", "HOST[:GUEST]", LIST, FIELD(mounts), OF_SANDBOX, "show a host folder or file, read-only",
     .path = PATH_PAIR},
    {"stdin", "FILE", TEXT, FIELD(stdin_path), OF_COMMAND, "the guest's standard input (the caller's)",
     .path = PATH},
    {"env", "KEY=VALUE", ASSIGNMENT, FIELD(environment), OF_BOTH,
     .help = "set a variable; nothing is inherited"},
    {"cwd", "FOLDER", TEXT, FIELD(cwd), OF_BOTH, .help = "the guest's folder to start in (" GUEST_HOME ")"},
    {"memory", "SIZE", SIZE, FIELD(limits.memory), OF_SANDBOX,
     "pages, files and kernel objects together (1G)", .least = 1},
    {"cpu-time", "TIME", TIME, FIELD(limits.cpu_time), OF_BOTH, "CPU time of all processes (timeout x cpus)",
     .least = 1},
    {"timeout", "TIME", TIME, FIELD(limits.timeout), OF_BOTH, "wall-clock time (30s; none at a prompt)",
     .least = 1},
    {"cpus", "N", COUNT, FIELD(limits.cpus), OF_SANDBOX, "cores (2, or fewer if the host has fewer)",
     .least = 1, .most = MAX_CPUS},
    {"pids", "N", COUNT, FIELD(limits.pids), OF_SANDBOX, "processes and threads (256)", .least = 1,
     .most = MAX_PIDS},
    {"max-output", "SIZE", SIZE, FIELD(limits.output), OF_BOTH,
     .help = "standard output and error together (64M)"},
    {"max-files", "SIZE", SIZE, FIELD(limits.files), OF_BOTH, .help = "what --out may write (as --memory)"},
    {"lifetime", "TIME", TIME, FIELD(lifetime), SCOPE_CREATE, "remove the sandbox after this long (none)",
     .least = 1},
    {"idle", "TIME", TIME, FIELD(idle), SCOPE_CREATE, "sleep to disk after this long unused (1m)",
     .least = 1},
    {"allow", "RULE", LIST, FIELD(network.rules), OF_SANDBOX,
     .help = "allow NAME[:PORT], *.NAME or a preset like @pypi"},
    {"policy", "FILE", TEXT, FIELD(network.policy), OF_SANDBOX,
     "network rules as JSON, read again on a change", .path = PATH},
    {"resolve", "NAME=ADDR", LIST, FIELD(network.pins), OF_SANDBOX,
     .help = "pin an allowed name, even to a private address"},
    {"dns", "ADDR[:PORT]", TEXT, FIELD(network.dns), OF_SANDBOX,
     .help = "the upstream resolver (the host's)"},
    {"proxy", "URL", TEXT, FIELD(network.proxy), OF_SANDBOX,
     .help = "dial through an HTTP proxy ($GLOVEBOX_PROXY)"},
    {"connectors", "FILE", TEXT, FIELD(network.connectors), OF_SANDBOX, "secrets to add to requests, as JSON",
     .path = PATH},
    {"publish", "[HOST:]GUEST", LIST, FIELD(network.published), OF_SANDBOX,
     .help = "forward a port on 127.0.0.1 to a guest's port"},
    {"max-connections", "N", COUNT, FIELD(network.max_connections), OF_SANDBOX,
     "outward connections in all (no limit)", .most = INT32_MAX},
    {"max-sent", "SIZE", SIZE, FIELD(network.max_sent), OF_SANDBOX,
     .help = "bytes sent to the network in all (no limit)"},
    {"platform", "trap|ptrace", PLATFORM, FIELD(platform), OF_SANDBOX,
     .help = "how syscalls are caught (trap)"},
    {"report", "FILE", TEXT, FIELD(report), OF_COMMAND, "write how the run went, as JSON", .path = PATH},
    {"trace", "FILE", TEXT, FIELD(trace), OF_COMMAND, "write each syscall, as JSON lines", .path = PATH},
    {"summary", "", SWITCH, FIELD(summary), OF_COMMAND,
     .help = "afterwards, list syscalls by count and time"},
    {0},
};

_Static_assert(COUNT_OF(option_rows) <= 64, "struct request has a bit for each");

static bool describe_row(cJSON *table, const struct option_row *row)
{
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(table, item) && cJSON_AddStringToObject(item, "name", row->name) &&
           cJSON_AddStringToObject(item, "value", row->placeholder) &&
           cJSON_AddStringToObject(item, "help", row->help) &&
           cJSON_AddBoolToObject(item, "repeats", row->kind == LIST || row->kind == ASSIGNMENT) &&
           cJSON_AddBoolToObject(item, "path", row->path != NO_PATH) &&
           cJSON_AddBoolToObject(item, "one_shot", (row->scopes & SCOPE_ONE_SHOT) != 0) &&
           cJSON_AddBoolToObject(item, "create", (row->scopes & SCOPE_CREATE) != 0) &&
           cJSON_AddBoolToObject(item, "command", (row->scopes & SCOPE_COMMAND) != 0);
}

char *options_describe(void)
{
    cJSON *table = cJSON_CreateArray();
    bool whole = table;
    for (const struct option_row *row = option_rows; whole && row->name; row++)
        whole = describe_row(table, row);
    char *json = whole ? cJSON_PrintUnformatted(table) : NULL;
    cJSON_Delete(table);
    return json;
}
