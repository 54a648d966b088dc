/* Drives the installed library. Usage: scenarios NAME [SANDBOX]. A scenario that passes prints "passed". */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <errno.h>
#include <glovebox.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000, WORKERS = 4, FLOOD_BYTES = 3 << 20 };

static const char *sandbox;
static _Thread_local glovebox_error error;

static void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s; the latest error: %s\n", line, text, error.message);
    _exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

/* Each setting is NAME=VALUE, or a NAME alone. */
static glovebox_options *options_with(const char *in, const char *const *settings)
{
    glovebox_options *options = glovebox_options_new();
    CHECK(!in || !glovebox_options_set(options, "sandbox", in, &error));
    for (; settings && *settings; settings++) {
        char *name = strdup(*settings), *value = name;
        strsep(&value, "=");
        CHECK(!glovebox_options_set(options, name, value, &error));
        free(name);
    }
    return options;
}

static glovebox_command *start(int kind, const char *const *arguments, const char *const *settings)
{
    glovebox_options *options = options_with(sandbox, settings);
    glovebox_command *command;
    CHECK(!glovebox_command_start(options, kind, arguments, &command, &error));
    glovebox_options_free(options);
    return command;
}

static glovebox_command *shell(const char *script, const char *const *settings)
{
    return start(GLOVEBOX_PROGRAM, WORDS("bash", "-c", script), settings);
}

struct heard {
    char output[4096], errors[4096];
    int event;
};

/* Reads until standard output holds `text`, or with NULL until the last event. */
static struct heard hear(glovebox_command *command, const char *text)
{
    struct heard heard = {.event = GLOVEBOX_NOTHING};
    while (text ? !strstr(heard.output, text) : heard.event < GLOVEBOX_ENDED) {
        CHECK(heard.event < GLOVEBOX_ENDED);
        const void *data;
        size_t size;
        heard.event = glovebox_command_next(command, PATIENCE_MS, &data, &size);
        CHECK(heard.event != GLOVEBOX_NOTHING);
        char *to = heard.event == GLOVEBOX_STDOUT ? heard.output : heard.errors;
        CHECK(strlen(to) + size < sizeof heard.output);
        if (size)
            memcpy(to + strlen(to), data, size);
    }
    return heard;
}

static void type(glovebox_command *command, const char *text)
{
    CHECK(glovebox_command_write(command, text, strlen(text)) == strlen(text));
}

static void expect_end(glovebox_command *command, int status, const char *in_report, const char *in_message)
{
    CHECK(hear(command, NULL).event == GLOVEBOX_ENDED);
    snprintf(error.message, sizeof error.message, "%s", glovebox_command_report(command));
    CHECK(glovebox_command_exit_status(command) == status);
    CHECK(strstr(glovebox_command_report(command), in_report));
    const char *message = glovebox_command_message(command);
    CHECK(in_message ? !strncmp(message, "glovebox: ", 10) && strstr(message, in_message) : !message[0]);
    glovebox_command_free(command);
}

static void endings(void)
{
    const char *source = "import os, sys\nprint(os.getpid(), sys.argv[1], input())\nsys.exit('bye')";
    glovebox_command *command = start(GLOVEBOX_SOURCE, WORDS(source, "a b"), NULL);
    CHECK(glovebox_command_exit_status(command) == -1 && !glovebox_command_report(command));
    type(command, "typed");
    glovebox_command_close_input(command);
    CHECK(glovebox_command_next(command, PATIENCE_MS, NULL, NULL) == GLOVEBOX_STARTED);
    char expected[64];
    snprintf(expected, sizeof expected, "%d a b typed\n", glovebox_command_pid(command));
    struct heard heard = hear(command, NULL);
    CHECK(!strcmp(heard.output, expected) && !strcmp(heard.errors, "bye\n") && glovebox_command_id(command));
    expect_end(command, 1, "\"exit_code\":1", NULL);

    expect_end(start(GLOVEBOX_PROGRAM, WORDS("no-such-program"), NULL), 127, "\"error\"", "no-such-program");
    expect_end(shell("printf x >&2; sleep 60", WORDS("timeout=0.2")), 124, "wall_limit", "0.2s wall-clock");
    expect_end(shell("seq 10000", WORDS("max-output=1K")), 124, "output_limit", "1K output");

    command = shell("trap 'exit 7' USR1; echo ready; while :; do sleep 0.02; done", NULL);
    hear(command, "ready");
    CHECK(glovebox_command_signal(command, 99, &error) == GLOVEBOX_INVALID);
    CHECK(!glovebox_command_signal(command, SIGUSR1, &error));
    expect_end(command, 7, "exited", NULL);

    command = shell("echo ready; sleep 60", NULL);
    hear(command, "ready");
    CHECK(!glovebox_command_signal(command, SIGKILL, &error));
    expect_end(command, 137, "\"signal\":9", NULL);

    /* Input for a command that has gone raises no SIGPIPE. */
    command = shell("true", NULL);
    for (int event = 0; event < GLOVEBOX_ENDED; event = glovebox_command_next(command, 1, NULL, NULL))
        glovebox_command_write(command, "x", 1);
    expect_end(command, 0, "exited", NULL);
}

static void *work(void *number)
{
    char script[64], expected[32];
    for (int round = 0; round < 3; round++) {
        snprintf(script, sizeof script, "echo %d:%d", (int)(intptr_t)number, round);
        snprintf(expected, sizeof expected, "%d:%d\n", (int)(intptr_t)number, round);
        glovebox_command *command = shell(script, NULL);
        CHECK(!strcmp(hear(command, NULL).output, expected));
        expect_end(command, 0, "exited", NULL);
        glovebox_command_free(shell("sleep 60", NULL));
    }
    glovebox_command *survivor = shell("echo ready; read word; echo $word", NULL);
    hear(survivor, "ready");
    return survivor;
}

static void threads(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        CHECK(!pthread_create(&workers[i], NULL, work, (void *)(intptr_t)i));
    for (int i = 0; i < WORKERS; i++) {
        void *survivor;
        CHECK(!pthread_join(workers[i], &survivor));
        type(survivor, "alive\n");
        hear(survivor, "alive");
        expect_end(survivor, 0, "exited", NULL);
    }
}

struct echo {
    glovebox_command *command;
    size_t sent, received, short_writes;
};

static char flood[FLOOD_BYTES];

static void send_more(struct echo *echo)
{
    echo->sent += glovebox_command_write(echo->command, flood + echo->sent, sizeof flood - echo->sent);
    if (echo->sent == sizeof flood)
        glovebox_command_close_input(echo->command);
    else
        echo->short_writes++;
}

/* One event for each wake-up, so that a descriptor which is not readable when it should be stalls this. */
static bool serve(struct echo *echo)
{
    const void *data;
    size_t size;
    int event = glovebox_command_next(echo->command, 0, &data, &size);
    if (event == GLOVEBOX_STARTED || event == GLOVEBOX_WRITABLE)
        send_more(echo);
    if (event == GLOVEBOX_STDOUT) {
        CHECK(echo->received + size <= echo->sent && !memcmp(data, flood + echo->received, size));
        echo->received += size;
    }
    return event < GLOVEBOX_ENDED;
}

static void polling(void)
{
    for (size_t i = 0; i < sizeof flood; i++)
        flood[i] = (char)(i % 251);
    struct echo echoes[WORKERS] = {0};
    struct pollfd fds[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        echoes[i].command = start(GLOVEBOX_PROGRAM, WORDS("cat"), NULL);
        fds[i] = (struct pollfd){.fd = glovebox_command_fd(echoes[i].command), .events = POLLIN};
    }
    for (int left = WORKERS; left;) {
        CHECK(poll(fds, WORKERS, PATIENCE_MS) > 0);
        for (int i = 0; i < WORKERS; i++) {
            if (!fds[i].revents || serve(&echoes[i]))
                continue;
            CHECK(echoes[i].received == sizeof flood && echoes[i].short_writes);
            expect_end(echoes[i].command, 0, "exited", NULL);
            fds[i].fd = -1;
            left--;
        }
    }

    /* With nothing to do it is not readable, or an event loop would spin. */
    glovebox_command *command = shell("echo ready; read word", NULL);
    hear(command, "ready\n");
    struct pollfd quiet = {.fd = glovebox_command_fd(command), .events = POLLIN};
    for (int wakes = 0; poll(&quiet, 1, 50); wakes++)
        CHECK(wakes < 10 && glovebox_command_next(command, 0, NULL, NULL) == GLOVEBOX_NOTHING);
    glovebox_command_free(command);
}

static int try_start(const char *in, const char *const *settings, int kind, const char *const *arguments)
{
    glovebox_options *options = options_with(in, settings);
    glovebox_command *command;
    int result = glovebox_command_start(options, kind, arguments, &command, &error);
    CHECK(!command == (result < 0) && (result == 0 || error.code == result));
    glovebox_command_free(command);
    glovebox_options_free(options);
    return result;
}

static void misuse(void)
{
    glovebox_options *options = glovebox_options_new();
    CHECK(glovebox_options_set(options, "memory", "\033lots", &error) == GLOVEBOX_INVALID);
    CHECK(strstr(error.message, "--memory") && strstr(error.message, "\\x1blots"));
    CHECK(glovebox_options_set(options, "bogus", "1", NULL) == GLOVEBOX_INVALID);
    CHECK(glovebox_options_set(options, "pty", "80", &error) == GLOVEBOX_INVALID);
    glovebox_options_free(options);

    CHECK(try_start(NULL, NULL, GLOVEBOX_PROGRAM, NULL) == GLOVEBOX_INVALID);
    CHECK(try_start(NULL, NULL, 9, WORDS("true")) == GLOVEBOX_INVALID);
    CHECK(try_start(NULL, WORDS("keep"), GLOVEBOX_PROGRAM, WORDS("true")) == GLOVEBOX_INVALID);
    CHECK(try_start("nowhere", NULL, GLOVEBOX_PROGRAM, WORDS("true")) == GLOVEBOX_NOT_FOUND);
    CHECK(try_start("../up", NULL, GLOVEBOX_PROGRAM, WORDS("true")) == GLOVEBOX_INVALID);
    CHECK(glovebox_sandbox_pause("nowhere", &error) == GLOVEBOX_NOT_FOUND);

    glovebox_command *command = start(GLOVEBOX_SCRIPT, WORDS("missing.py"), NULL);
    CHECK(glovebox_command_rearm(command, 1, 1, 1, &error) == GLOVEBOX_INVALID);
    expect_end(command, 125, "missing.py", "missing.py");
}

static bool lists(const char *text)
{
    char *json;
    CHECK(!glovebox_sandbox_commands(sandbox, &json, &error));
    bool found = strstr(json, text);
    glovebox_free(json);
    return found;
}

static void kept(void)
{
    const char *const *settings = WORDS("keep", "label=runner", "timeout=none");
    glovebox_command *command = shell("while read line; do eval \"$line\"; done", settings), *other;
    CHECK(try_start(sandbox, settings, GLOVEBOX_PROGRAM, WORDS("true")) == GLOVEBOX_EXISTS);
    type(command, "x=41; echo set\n");
    hear(command, "set\n");
    uint64_t id = glovebox_command_id(command);
    CHECK(glovebox_command_attach(sandbox, id, NULL, 0, &other, &error) == GLOVEBOX_BUSY);
    CHECK(glovebox_command_attach(sandbox, 0, "none", 0, &other, &error) == GLOVEBOX_NOT_FOUND);
    CHECK(!glovebox_command_detach(command, &error) && hear(command, NULL).event == GLOVEBOX_DETACHED);
    glovebox_command_free(command);
    CHECK(lists("\"label\":\"runner\""));

    CHECK(!glovebox_command_attach(sandbox, 0, "runner", 0, &command, &error));
    CHECK(!glovebox_sandbox_pause(sandbox, &error) && hear(command, NULL).event == GLOVEBOX_DETACHED);
    CHECK(glovebox_command_signal(command, SIGINT, &error) == GLOVEBOX_PAUSED);
    glovebox_command_free(command);

    CHECK(!glovebox_command_attach(sandbox, id, NULL, 0, &command, &error));
    type(command, "echo $((x + 1))\n");
    hear(command, "42\n");
    CHECK(!glovebox_command_rearm(command, 0.2, GLOVEBOX_NO_LIMIT, UINT64_MAX, &error));
    type(command, "sleep 60\n");
    expect_end(command, 124, "wall_limit", "0.2s");

    command = shell("sleep 60", WORDS("keep"));
    CHECK(glovebox_command_next(command, PATIENCE_MS, NULL, NULL) == GLOVEBOX_STARTED);
    id = glovebox_command_id(command);
    glovebox_command_free(command);
    CHECK(!glovebox_sandbox_signal(sandbox, id, SIGTERM, &error));
    CHECK(!glovebox_command_attach(sandbox, id, NULL, 1, &command, &error));
    expect_end(command, 128 + SIGTERM, "signaled", NULL);
    CHECK(glovebox_sandbox_signal(sandbox, id + 100, SIGTERM, &error) == GLOVEBOX_NOT_FOUND);
}

static void pty(void)
{
    glovebox_command *command = shell("stty size; read line; stty size; cat; echo end", WORDS("pty=24x80"));
    hear(command, "24 80\r\n");
    CHECK(!glovebox_command_resize(command, 50, 132, &error));
    type(command, "\n");
    hear(command, "50 132\r\n");
    glovebox_command_close_input(command);
    hear(command, "end\r\n");
    expect_end(command, 0, "exited", NULL);
}

static void settings(void)
{
    const char *rules = "policy-json={\"rules\": [{\"domain\": \"a.test\", \"action\": \"allow\"}]}";
    glovebox_options *options = options_with(NULL, WORDS("metadata=team=a\"b", rules));
    int owner;
    CHECK(!glovebox_sandbox_create("owned", options, GLOVEBOX_OWNER_REMOVES, &owner, &error));
    CHECK(glovebox_sandbox_create("owned", options, GLOVEBOX_UNOWNED, NULL, &error) == GLOVEBOX_EXISTS);
    glovebox_options_free(options);
    char *json;
    CHECK(!glovebox_sandbox_policy("owned", &json, &error) && strstr(json, "a.test"));
    glovebox_free(json);
    CHECK(glovebox_sandbox_set_policy("owned", "{", &error) == GLOVEBOX_INVALID);
    CHECK(glovebox_sandbox_set_lifetime("owned", 0, &error) == GLOVEBOX_INVALID);
    CHECK(!glovebox_sandbox_set_lifetime("owned", 3600, &error));
    CHECK(!glovebox_sandbox_inspect("owned", &json, &error));
    CHECK(strstr(json, "\"team\":\"a\\\"b\"") && !strstr(json, "\"expires\":null"));
    close(owner);
    for (int tries = 0; json; tries++) {
        glovebox_free(json);
        CHECK(tries < PATIENCE_MS / 10 && !usleep(10000));
        glovebox_sandbox_inspect("owned", &json, &error);
    }
    CHECK(error.code == GLOVEBOX_NOT_FOUND);
}

/* For the test to kill. */
static void wait_to_die(void)
{
    CHECK(!glovebox_sandbox_create("owned", NULL, GLOVEBOX_OWNER_REMOVES, &(int){-1}, &error));
    hear(shell("echo ready; sleep 100", WORDS("timeout=100")), "ready");
    sandbox = "owned";
    hear(shell("echo ready; sleep 100", WORDS("timeout=100")), "ready");
    puts("ready");
    fflush(stdout);
    sleep(100);
}

static int count_descriptors(void)
{
    struct dirent **names;
    int count = scandir("/proc/self/fd", &names, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(names[i]);
    free(names);
    return count;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"endings", endings},   {"threads", threads}, {"polling", polling},
                     {"misuse", misuse},     {"kept", kept},       {"pty", pty},
                     {"settings", settings}, {"wait", wait_to_die}};
    sandbox = words[2];
    int descriptors = count_descriptors();
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(words[1], scenarios[i].name) != 0)
            continue;
        scenarios[i].run();
        CHECK(count_descriptors() == descriptors);
        CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
        puts("passed");
    }
    return 0;
}
