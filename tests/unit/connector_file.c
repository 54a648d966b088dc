#include "host/connector/file.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMED "'name': 'a', "
#define AIMED NAMED "'origin': 'https://a.test', "
#define HEADED AIMED "'header': 'K', "
#define ONE(members) "{'connectors': [{" members "}]}"

/* Single quotes stand for double ones. */
static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    for (; *text; text++)
        OK(fputc(*text == '\'' ? '"' : *text, file));
    OK(fclose(file));
}

TEST(spelling_and_line_ends_change_nothing)
{
    write_file("key", "\xef\xbb\xbfhunter2\r\n");
    write_file("c.json", "\xef\xbb\xbf" ONE("'name': ' My-LLM ',\r\n'origin': 'HTTPS://Api.Test.:8443/', "
                                            "'header': 'K', 'prefix': 'Bearer ', 'secret_file': 'key', "
                                            "'methods': ['get', 'POST'], 'paths': [' /v1/* ']") "\r\n");
    struct bindings bindings = {0};
    struct problem problem = {0};
    ck_assert_msg(bindings_load(&bindings, "c.json", &problem) == 0, "%s", problem.message);
    const struct binding *got = bindings.items;
    ck_assert_str_eq(got->name, "my-llm");
    ck_assert_str_eq(got->host, "api.test");
    ck_assert_int_eq(got->port, 8443);
    ck_assert_str_eq(got->prefix, "Bearer ");
    ck_assert_str_eq(got->secret, "hunter2");
    ck_assert_str_eq(got->methods, "GET POST ");
    ck_assert_str_eq(got->paths, "/v1/* ");
    bindings_free(&bindings);
}
END_TEST

TEST(a_fault_is_named_with_its_place_and_without_the_secret)
{
    const char *cases[][2] = {
        {"{\n  'connectors': hunter2}", "c.json: line 2, column 17: not valid JSON"},
        {ONE(HEADED "'paths': ['/*\\u0000x']"), "(NUL) is not allowed"},
        {"[]", "must have the form"},
        {"{'connectors': [1]}", "connectors[0]: must be an object"},
        {ONE("'secret': 'hunter2'"), "connectors[0].secret: unknown key"},
        {ONE(NAMED "'name': 'b'"), ".name: is given twice"},
        {ONE("'name': 'a_b'"), ".name: must be letters"},
        {ONE(HEADED "'secret_env': 'GOOD'}, {'name': 'A'"), "[1].name: an earlier"},
        {ONE(NAMED "'origin': 'http://a.test'"), ".origin: must start with https://"},
        {ONE(NAMED "'origin': 'https://me:hunter2@a.test'"), ".origin: must have a host name"},
        {ONE(NAMED "'origin': 'https://a.test:65536'"), ".origin: the port"},
        {ONE(NAMED "'origin': 'https://a.test/v1'"), ".origin: must end after"},
        {ONE(AIMED "'header': 'K: hunter2'"), ".header: must be a header's name"},
        {ONE(AIMED "'header': 'host'"), ".header: frames or routes"},
        {ONE(HEADED "'prefix': 'a\\r\\n'"), ".prefix: must be one line"},
        {ONE(HEADED "'methods': ['GET', 'trace']"), ".methods[1]: must be a method"},
        {ONE(HEADED "'paths': []"), ".paths: must be a list"},
        {ONE(HEADED "'paths': ['']"), ".paths[0]: does not start"},
        {ONE(HEADED "'paths': ['/*/a']"), ".paths[0]: may have a *"},
        {ONE(HEADED "'ca_file': 'c.json'"), ".ca_file: must be a regular file of PEM"},
        {ONE(HEADED "'prefix': ''"), "exactly one of"},
        {ONE(HEADED "'secret_env': 'hunter2'"), ".secret_env: the variable that it names is not set"},
        {ONE(HEADED "'secret_env': 'SPLIT'"), ".secret_env: the secret must be one line"},
        {ONE(HEADED "'secret_file': 'hunter2'"), ".secret_file: No such file"},
        {ONE(HEADED "'secret_file': '/dev/null'"), ".secret_file: the secret is empty"},
        {ONE(HEADED "'secret_file': '/dev/zero'"), ".secret_file: File too large"},
    };
    OK(setenv("GOOD", "hunter2", 1));
    OK(setenv("SPLIT", "hunter2\nHost: b", 1));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("c.json", cases[i][0]);
        struct bindings bindings = {0};
        struct problem problem = {0};
        ck_assert_int_lt(bindings_load(&bindings, "c.json", &problem), 0);
        ck_assert_msg(strstr(problem.message, cases[i][1]) && !strstr(problem.message, "hunter2"), "%zu: %s",
                      i, problem.message);
        bindings_free(&bindings);
    }
}
END_TEST
