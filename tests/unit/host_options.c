#include "host/cli/options.h"
#include "host/job/terminal.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>

#include <string.h>

static struct request request;
static struct problem problem;

static int parse(char *const *words)
{
    request_free(&request);
    request = request_create();
    problem = (struct problem){0};
    return options_parse(words, &request, &problem);
}

#define PARSE(...) parse((char *[]){__VA_ARGS__, NULL})

TEST(options_end_at_the_script)
{
    ck_assert_int_eq(PARSE("run", "--memory=2G", "--cpus", "3", "job.py", "--memory", "--help"), ACTION_RUN);
    ck_assert_uint_eq(request.limits.memory, 2 * GIB);
    ck_assert_uint_eq(request.arguments.count, 3);
    ck_assert_int_eq(request.source, SOURCE_SCRIPT);

    ck_assert_int_eq(PARSE("run", "-m", "json.tool", "--pids"), ACTION_RUN);
    ck_assert_int_eq(request.source, SOURCE_PYTHON);
    ck_assert_str_eq(request.arguments.items[2], "--pids");
}
END_TEST

TEST(derived_limits_follow_the_others)
{
    ck_assert_int_eq(PARSE("run", "--timeout", "5", "--cpus", "3", "--memory", "64M", "-"), ACTION_RUN);
    ck_assert_int_eq(request_limits(&request).cpu_time, 15 * SECOND);
    ck_assert_uint_eq(request_limits(&request).files, 64 * MIB);

    ck_assert_int_eq(PARSE("run", "--timeout", "none", "--cpus", "2", "--max-files", "0", "-"), ACTION_RUN);
    ck_assert_int_eq(request_limits(&request).cpu_time, NEVER);
    ck_assert_uint_eq(request_limits(&request).files, 0);
}
END_TEST

TEST(the_first_mistake_is_named_and_the_report_is_still_found)
{
    ck_assert_int_lt(PARSE("exec", "--pids", "0", "--bogus", "--report", "r.json", "--", "true"), 0);
    ck_assert_int_eq(problem.status, STATUS_FAILED);
    ck_assert_ptr_nonnull(strstr(problem.message, "--pids"));
    ck_assert_str_eq(request.report, "r.json");
}
END_TEST

TEST(an_option_is_not_taken_for_a_missing_value)
{
    ck_assert_int_lt(PARSE("run", "--out", "--memory", "1G", "job.py"), 0);
    ck_assert_ptr_nonnull(strstr(problem.message, "--out needs a value"));
}
END_TEST

static nanoseconds timeout_on(int fd, int action)
{
    ck_assert_int_eq(action, ACTION_RUN);
    request_note_terminal(&request, (int[]){fd, fd, fd});
    struct limits limits = request_limits(&request);
    ck_assert((limits.cpu_time == NEVER) == (limits.timeout == NEVER));
    return limits.timeout;
}

TEST(only_a_shell_or_prompt_on_a_terminal_has_no_timeout)
{
    int terminal = OK(posix_openpt(O_RDWR | O_NOCTTY));
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "/bin/bash", "-l")), NEVER);
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "python3.11", "-i", "job.py")), NEVER);
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "--timeout", "5", "bash")), 5 * SECOND);
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "bash", "-ic", "true")), 30 * SECOND);
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "python3", "-mtimeit")), 30 * SECOND);
    ck_assert_int_eq(timeout_on(terminal, PARSE("exec", "cat")), 30 * SECOND);
    ck_assert_int_eq(timeout_on(terminal, PARSE("run", "job.py")), 30 * SECOND);
    ck_assert_int_eq(timeout_on(-1, PARSE("exec", "bash")), 30 * SECOND);
}
