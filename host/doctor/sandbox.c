/* The checks that decide: the glovebox command itself runs a guest that forks, on each platform. */
#include "base/scope.h"
#include "host/doctor/check.h"
#include "host/python/python.h"
#include "host/text/programs.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define DEFAULT_PYTHON "python3"
#define PYTHON_GUEST "import os; os.wait() if os.fork() else print(6 * 7)"
#define SHELL_GUEST "(echo $((6 * 7))); exit"
#define ANSWER "42"

static void try_python(struct finding *finding)
{
    struct python python;
    struct problem problem = {0};
    if (python_find(&python, DEFAULT_PYTHON, &problem) < 0)
        conclude(finding, false, "%s", problem.message);
    conclude(finding, true, "%s (%s%s)", python.program.text, path_name(python.library),
             python.venv ? ", a venv" : "");
}

struct captures {
    int output, errors, report;
};

static _Noreturn void become_glovebox(const char *platform, bool python, const struct captures *captures)
{
    struct path report = path_format("/proc/self/fd/%d", captures->report);
    struct path installed = own_program("glovebox");
    const char *program = installed.text[0] ? installed.text : "/proc/self/exe";
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(captures->output, STDOUT_FILENO);
    dup2(captures->errors, STDERR_FILENO);
    if (python)
        execl(program, "glovebox", "run", "--platform", platform, "--report", report.text, "-c", PYTHON_GUEST,
              NULL);
    else
        execl(program, "glovebox", "exec", "--platform", platform, "--report", report.text, "--", "/bin/sh",
              "-c", SHELL_GUEST, NULL);
    dprintf(STDERR_FILENO, "cannot run %s: %s", program, strerror(errno));
    _exit(STATUS_FAILED);
}

static int make_capture(struct finding *finding)
{
    return (int)insist(finding, memfd_create("capture", 0), "make a memfd");
}

/* The text lasts until the next call. */
static char *captured(int fd)
{
    static char text[16 * KIB];
    long size = pread(fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    return trim(text);
}

static _Noreturn void conclude_from_errors(struct finding *finding, int errors, int status)
{
    const char *text = captured(errors);
    const char *line = strrchr(text, '\n');
    line = line ? line + 1 : text;
    if (!line[0])
        conclude(finding, false, "the guest gave no answer, and the status was %d",
                 WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status));
    conclude(finding, false, "%s", line + (starts_with(line, "glovebox: ") ? strlen("glovebox: ") : 0));
}

static _Noreturn void conclude_from_report(struct finding *finding, const char *platform, const char *guest,
                                           const cJSON *report)
{
    const char *used = cJSON_GetStringValue(cJSON_GetObjectItem(report, "platform"));
    if (!used)
        conclude(finding, false, "the run left no report");
    finding->sandbox_ran = true;
    if (strcmp(used, platform) != 0) {
        finding->advice = "Nothing needs doing unless speed matters: see seccomp_listener above.";
        conclude(finding, false, "%s ran on %s instead", guest, used);
    }
    struct path layers = {""};
    const cJSON *layer;
    cJSON_ArrayForEach(layer, cJSON_GetObjectItem(report, "layers")) layers =
        path_format("%s%s%s", layers.text, layers.text[0] ? ", " : "", layer->valuestring);
    conclude(finding, true, "%s ran in %.0f ms, behind %s", guest,
             cJSON_GetNumberValue(cJSON_GetObjectItem(report, "wall_ms")), layers.text);
}

static void try_platform(struct finding *finding, const char *platform)
{
    bool python = python_find(&(struct python){0}, DEFAULT_PYTHON, &(struct problem){0}) == 0;
    struct captures captures = {make_capture(finding), make_capture(finding), make_capture(finding)};
    pid_t child = (pid_t)insist(finding, fork(), "start a process");
    if (child == 0)
        become_glovebox(platform, python, &captures);
    int status = 0;
    insist(finding, waitpid(child, &status, 0), "wait for the run");
    if (status || strcmp(captured(captures.output), ANSWER) != 0)
        conclude_from_errors(finding, captures.errors, status);
    conclude_from_report(finding, platform, python ? "Python" : "sh", cJSON_Parse(captured(captures.report)));
}

static void try_trap(struct finding *finding)
{
    try_platform(finding, "trap");
}

static void try_ptrace(struct finding *finding)
{
    try_platform(finding, "ptrace");
}

static const struct check checks[] = {
    {"python", try_python, "Install Python 3, or give each run --python PATH. glovebox exec needs none."},
    {"trap_platform", try_trap,
     "Mend what is missing under Required. If ptrace works, use --platform ptrace."},
    {"ptrace_platform", try_ptrace, "Mend what is missing under Required."},
};

const struct check_group sandbox_checks = {"sandbox", "Real runs", checks, COUNT_OF(checks)};
