#include "host/job/options.h"
#include "host/job/terminal.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>

#include <string.h>
#include <unistd.h>

static struct request request;
static struct problem problem;

static int parse(char *const *words)
{
    request_free(&request);
    request = request_create();
    problem = (struct problem){0};
    request.source = strcmp(*words++, "run") ? SOURCE_PROGRAM : SOURCE_SCRIPT;
    while (*words && starts_with(*words, "--"))
        words = request_parse_option(&request, words, &problem);
    for (; *words; words++)
        OK(strings_add(&request.arguments, "%s", *words));
    return problem.status ? -1 : 0;
}

#define PARSE(...) parse((char *[]){__VA_ARGS__, NULL})

TEST(words_give_the_same_request_back_from_another_folder)
{
    OK(chdir("/usr"));
    OK(PARSE("exec", "--memory=1.5G", "--cpus", "3", "--timeout", "none", "--idle", "1.5", "--summary",
             "--mount", "lib:/x", "--mount=/etc", "--python", "python3", "--policy", "../p", "--env", "A=--b",
             "--platform=ptrace"));
    CLEANUP(strings_free) struct strings words = {0};
    OK(request_to_words(&request, &words, &problem));
    CLEANUP(request_free) struct request copy = request_create();
    OK(request_from_words(&copy, &words, &problem));
    ck_assert_uint_eq(copy.given, request.given);
    ck_assert_mem_eq(&copy.limits, &request.limits, sizeof copy.limits);
    ck_assert_int_eq(copy.idle, 1500 * MILLISECOND);
    ck_assert(copy.summary && copy.platform == PLATFORM_PTRACE);
    ck_assert_str_eq(copy.mounts.items[0], "/usr/lib:/x");
    ck_assert_str_eq(copy.mounts.items[1], "/etc");
    ck_assert_str_eq(copy.python, "python3");
    ck_assert_str_eq(copy.network.policy, "/usr/../p");
    ck_assert_str_eq(copy.environment.items[0], "A=--b");
}
END_TEST

TEST(a_proxys_password_is_never_put_into_words)
{
    OK(PARSE("exec", "--proxy", "http://me:hunter2@127.0.0.1:1"));
    CLEANUP(strings_free) struct strings words = {0};
    ck_assert_int_lt(request_to_words(&request, &words, &problem), 0);
    ck_assert_ptr_null(strstr(problem.message, "hunter2"));
}
END_TEST

TEST(derived_limits_follow_the_others)
{
    ck_assert_int_eq(PARSE("run", "--timeout", "5", "--cpus", "3", "--memory", "64M", "-"), 0);
    ck_assert_int_eq(request_limits(&request).cpu_time, 15 * SECOND);
    ck_assert_uint_eq(request_limits(&request).files, 64 * MIB);

    ck_assert_int_eq(PARSE("run", "--timeout", "none", "--cpus", "2", "--max-files", "0", "-"), 0);
    ck_assert_int_eq(request_limits(&request).cpu_time, NEVER);
    ck_assert_uint_eq(request_limits(&request).files, 0);
}
END_TEST

TEST(the_first_mistake_is_named_and_the_report_is_still_found)
{
    ck_assert_int_lt(PARSE("exec", "--pids", "0", "--bogus", "--report", "r.json", "true"), 0);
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
    ck_assert_int_eq(action, 0);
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
