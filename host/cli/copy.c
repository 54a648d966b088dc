#include "host/cli/copy.h"

#include "host/cli/messages.h"
#include "host/library/glovebox.h"
#include "host/text/units.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { STATUS_LEFT_SOME = 1, LEFT_SHOWN = 100 };

static volatile int caught_signal;

static void note_signal(int number)
{
    caught_signal = number;
}

/* So that a file which is not whole is cleared away. A second signal has its usual effect. */
static void catch_stoppers(void)
{
    static const int stoppers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(stoppers); i++) {
        struct sigaction old;
        if (!sigaction(stoppers[i], NULL, &old) && old.sa_handler != SIG_IGN)
            sigaction(stoppers[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESETHAND},
                      NULL);
    }
}

static void say_left(void *state, const char *path, const char *reason)
{
    static const char *const phrases[][2] = {
        {"max_files", "is over the size limit; raise it with --max-files"},
        {"not_regular", "is not a regular file or a folder"},
        {"path_too_long", "lies too deep"},
        {"unreadable", "could not be read"},
        {"changed", "shrank while it was being read"},
        {"unwritable", "could not be written"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (!strcmp(reason, phrases[i][0]) && ++*(size_t *)state <= LEFT_SHOWN)
            say("left out %s, which %s", path, phrases[i][1]);
}

/* Whether it reads as NAME:PATH. No sandbox's name has a slash, or starts with a dot. */
static bool has_sandbox(const char *word)
{
    size_t length = strcspn(word, ":/");
    return length && word[length] == ':' && word[0] != '.';
}

static int set_limit(const char *value, glovebox_copy *copy)
{
    if (value && parse_size(value, &copy->max_bytes) && copy->max_bytes)
        return 0;
    say("--max-files needs a size above zero, such as 512M");
    return -1;
}

static int parse(char *const *words, char *operands[2], glovebox_copy *copy)
{
    static const char limit[] = "--max-files=";
    size_t count = 0;
    for (bool options = true; *++words;) {
        const char *word = *words;
        if (!options || word[0] != '-' || !word[1]) {
            if (count++ < 2)
                operands[count - 1] = *words;
        } else if (!strcmp(word, "--")) {
            options = false;
        } else if (!strcmp(word, "--max-files")) {
            TRY(set_limit(*++words, copy));
        } else if (!strncmp(word, limit, strlen(limit))) {
            TRY(set_limit(word + strlen(limit), copy));
        } else if (strcmp(word, "-r") != 0 && strcmp(word, "-R") != 0) {
            say("cp takes only --max-files, not '%s'", word);
            return -1;
        }
    }
    if (count == 2)
        return 0;
    say("cp needs a source and a target: SRC NAME:DST, or NAME:SRC DST");
    return -1;
}

/* 1 to copy in, and 0 to copy out. */
static int find_direction(char *const operands[2])
{
    bool from = has_sandbox(operands[0]), to = has_sandbox(operands[1]);
    struct stat status;
    if (from != to || (to && !lstat(operands[0], &status)))
        return to;
    if (to)
        say("both %s and %s name a sandbox; put ./ before a host path that has a colon", operands[0],
            operands[1]);
    else
        say("neither %s nor %s is in a sandbox; write one as NAME:PATH", operands[0], operands[1]);
    return -1;
}

int command_copy(char *const *words)
{
    size_t left = 0;
    glovebox_copy copy = {.cancelled = &caught_signal, .left = say_left, .state = &left};
    char *operands[2] = {NULL, NULL};
    int inwards = parse(words, operands, &copy) < 0 ? -1 : find_direction(operands);
    if (inwards < 0)
        return STATUS_FAILED;
    if (inwards && copy.max_bytes) {
        say("--max-files applies only to copying out");
        return STATUS_FAILED;
    }
    char *path = operands[inwards];
    const char *sandbox = strsep(&path, ":");
    copy.guest_path = path;
    copy.host_path = operands[!inwards];

    signal(SIGXFSZ, SIG_IGN);
    if (!inwards)
        catch_stoppers();
    glovebox_error error = {0};
    int result = (inwards ? glovebox_copy_in : glovebox_copy_out)(sandbox, &copy, &error);
    if (caught_signal)
        raise(caught_signal);
    if (left > LEFT_SHOWN)
        say("left out %zu more", left - LEFT_SHOWN);
    if (error.message[0])
        say("%s%s", result < 0 ? "" : "warning: ", error.message);
    return result < 0 ? STATUS_FAILED : result ? STATUS_LEFT_SOME : 0;
}
