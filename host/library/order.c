#include "host/library/order.h"

#include "base/scope.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SOURCE_NAME "main.py"

/* Where a file is to be read from its start, it has this and then its strings, each with a NUL. */
struct order_header {
    uint32_t kind, word_count;
};

static int write_all(int fd, const char *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += (size_t)TRY(host_result(TEMP_FAILURE_RETRY(write(fd, data + done, size - done))));
    return 0;
}

/* In a lasting sandbox a file would replace the user's, or another command's. */
static int add_source(struct order *order, const char *source)
{
    struct request *request = &order->request;
    if (request->sandbox) {
        request->source = SOURCE_PYTHON;
        TRY(strings_add(&request->arguments, "-c"));
        return strings_add(&request->arguments, "%s", source);
    }
    request->source = SOURCE_SCRIPT;
    request->script_name = SOURCE_NAME;
    order->source = TRY((int)host_result(memfd_create(SOURCE_NAME, MFD_CLOEXEC)));
    TRY(host_result(fchmod(order->source, 0644)));
    TRY(write_all(order->source, source, strlen(source)));
    return strings_add(&request->arguments, "/proc/self/fd/%d", order->source);
}

static int add_arguments(struct order *order, int kind, const char *const *arguments)
{
    struct request *request = &order->request;
    if (kind == GLOVEBOX_SOURCE)
        TRY(add_source(order, *arguments++));
    else if (kind != GLOVEBOX_PROGRAM)
        request->source = kind == GLOVEBOX_SCRIPT ? SOURCE_SCRIPT : SOURCE_PYTHON;
    for (; arguments && *arguments; arguments++)
        TRY(strings_add(&request->arguments, "%s", *arguments));
    return 0;
}

int order_create(struct order *order, const glovebox_options *options, int kind, const char *const *arguments,
                 struct problem *problem)
{
    *order = (struct order){.request = request_create(), .source = -1};
    const struct strings *words = &options_or_none(options)->words;
    for (size_t i = 0; i < words->count; i++)
        if (strings_add(&order->words, "%s", words->items[i]) < 0)
            return OUT_OF_MEMORY(problem);
    struct request *request = &order->request;
    TRY(request_from_words(request, &order->words, &(struct problem){0}) < 0 ? OUT_OF_MEMORY(problem) : 0);
    TRY(request_check_scope(request, request->sandbox ? SCOPE_COMMAND : SCOPE_ONE_SHOT, problem));
    if (kind < GLOVEBOX_PROGRAM || kind > GLOVEBOX_SOURCE)
        return PROBLEM(problem, "%d is not a kind of command", kind);
    const char *first = arguments ? arguments[0] : NULL;
    if (kind != GLOVEBOX_PYTHON && (!first || (!first[0] && kind != GLOVEBOX_SOURCE)))
        return PROBLEM(problem, "a command needs a program, a script or source as its first argument");
    int error = add_arguments(order, kind, arguments);
    return error < 0 ? PROBLEM(problem, "cannot hold the command: %s", strerror(-error)) : 0;
}

void order_free(struct order *order)
{
    request_free(&order->request);
    strings_free(&order->words);
    scope_close(&order->source);
}

int order_write(int fd, const glovebox_options *options, int kind, const char *const *arguments)
{
    const struct strings *words = &options->words;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return -ENOMEM;
    fwrite(&(struct order_header){(uint32_t)kind, (uint32_t)words->count}, sizeof(struct order_header), 1,
           stream);
    for (size_t i = 0; i < words->count; i++)
        fwrite(words->items[i], strlen(words->items[i]) + 1, 1, stream);
    for (; arguments && *arguments; arguments++)
        fwrite(*arguments, strlen(*arguments) + 1, 1, stream);
    bool failed = ferror(stream);
    return fclose(stream) || failed ? -ENOMEM : write_all(fd, text, size);
}

int order_read(struct order *order, int fd, struct problem *problem)
{
    *order = (struct order){.source = -1};
    struct stat status;
    struct order_header header;
    if (fstat(fd, &status) || pread(fd, &header, sizeof header, 0) != sizeof header)
        return PROBLEM(problem, "only libglovebox can start this program");
    size_t size = (size_t)status.st_size - sizeof header, count = 0;
    AUTO_FREE char *text = calloc(size + 1, 1);
    if (!text || pread(fd, text, size, sizeof header) != (long)size)
        return OUT_OF_MEMORY(problem);
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        count++;
    AUTO_FREE char **strings = calloc(count + 1, sizeof *strings);
    if (!strings)
        return OUT_OF_MEMORY(problem);
    for (size_t at = 0, i = 0; at < size; at += strlen(text + at) + 1)
        strings[i++] = text + at;
    glovebox_options options = {.words = {.items = strings, .count = MIN(header.word_count, count)}};
    return order_create(order, &options, (int)header.kind, (const char *const *)strings + options.words.count,
                        problem);
}
