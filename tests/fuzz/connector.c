/* Connectors. An input is a --connectors file, or none for a fixed one; then a line of "--", the size of a
 * piece, and what the guest sends. */
#include "base/scope.h"
#include "host/connector/file.h"
#include "host/connector/worker/mask.h"
#include "host/connector/worker/request.h"
#include "host/policy/json.h"
#include "host/policy/policy.h"
#include "tests/fuzz/support/scratch.h"
#include "tests/fuzz/support/text.h"

#include <string.h>

#define SECRET "sesame-sesame"

static const struct binding fixed = {
    .header = "X-Key", .secret = SECRET, .methods = "GET POST ", .paths = "/v1/* /status "};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    scratch_open();
    scratch_write_text("secret", SECRET "\n");
    scratch_write_text("authority", "-----BEGIN CERTIFICATE-----\n");
    return clearenv() || setenv("KEY", SECRET, 1);
}

/* The reader opens the files that it is told to, so it gets only those beside it. */
static bool names_other_folders(struct input file)
{
    AUTO_FREE char *text = input_string(file);
    AUTO_JSON json = cJSON_Parse(text);
    const cJSON *entry, *member;
    cJSON_ArrayForEach(entry, cJSON_GetObjectItemCaseSensitive(json, "connectors")) cJSON_ArrayForEach(
        member, entry) if (member->string && ends_with(member->string, "_file") && cJSON_IsString(member) &&
                           strchr(member->valuestring, '/')) return true;
    return false;
}

static void check_binding(const struct binding *binding)
{
    char host[EGRESS_NAME_BYTES];
    MUST(name_normalise(binding->host, strlen(binding->host), host) && binding->port);
    MUST(binding->secret[0] && !strpbrk(binding->secret, "\r\n") && !strpbrk(binding->prefix, "\r\n"));
    MUST(binding->header[0] && !strpbrk(binding->header, ": \r\n"));
}

/* Whatever goes upstream is one line, and cannot stand in for the secret or the framing. */
static void check_request(const struct http_request *request, const struct binding *binding)
{
    MUST(!strpbrk(request->method, " \r\n") && !(request->chunked && request->has_length));
    for (size_t i = 0; i < request->header_count; i++) {
        const char *name = request->headers[i].name;
        MUST(name[0] && !strpbrk(name, ": \t\r\n") && !strpbrk(request->headers[i].value, "\r\n"));
        const char *const kept[] = {binding->header, "Host", "Content-Length", "Transfer-Encoding"};
        for (size_t j = 0; j < COUNT_OF(kept); j++)
            MUST(strcasecmp(name, kept[j]) != 0 || !http_request_forwards(request, binding, name));
        (void)http_request_forwards(request, binding, name);
    }
    if (target_fault(request->target) || !binding_allows_method(binding, request->method) ||
        !binding_allows_path(binding, request->target))
        return;
    AUTO_FREE char *path = strndup(request->target, strcspn(request->target, "?"));
    MUST(!strstr(path, "/../") && !ends_with(path, "/..") && !strcasestr(path, "%2f") && !strchr(path, '\\'));
    MUST(binding != &fixed || starts_with(path, "/v1/") || !strcmp(path, "/status"));
}

/* Gives the size of the data, or an error, and moves `input` past the body. */
static long decode(struct body body, struct input *input, size_t piece_size, char *out)
{
    long given = 0;
    while (input->size && body.state != BODY_DONE) {
        const char *start = (const char *)input->data, *at = start;
        given += TRY(body_decode(&body, &at, at + MIN(piece_size, input->size), out + given, piece_size));
        MUST(at > start);
        input_take(input, (size_t)(at - start));
    }
    return given;
}

static void read_requests(struct input input, size_t piece_size, const struct binding *binding)
{
    for (size_t size; (size = http_head_size((const char *)input.data, input.size));) {
        AUTO_FREE char *head = memcpy(malloc(size), input_take(&input, size).data, size);
        struct http_request request;
        if (http_request_parse(&request, head, size))
            return;
        check_request(&request, binding);

        AUTO_FREE char *whole = malloc(input.size + 1);
        AUTO_FREE char *split = malloc(input.size + 1);
        struct input copy = input;
        long given = decode(request.body, &input, SIZE_MAX, whole);
        MUST(decode(request.body, &copy, piece_size, split) == given);
        if (given < 0)
            return;
        MUST(copy.size == input.size && !memcmp(whole, split, (size_t)given));
    }
}

/* As if the origin echoed it all. */
static void mask_echo(struct input echo, size_t piece_size)
{
    AUTO_FREE char *whole = input_string(echo);
    AUTO_FREE char *split = malloc(echo.size + sizeof SECRET);
    mask_text(SECRET, whole, echo.size);
    MUST(!memmem(whole, echo.size, SECRET, strlen(SECRET)));

    struct mask mask = {.secret = SECRET};
    size_t given = 0;
    for (struct input rest = echo; rest.size;) {
        struct input piece = input_take(&rest, piece_size);
        given += mask_piece(&mask, (const char *)piece.data, piece.size, split + given);
    }
    MUST(given + mask.held == echo.size && !memcmp(whole, split, given));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct input file = input_until(&input, "--\n");
    size_t piece_size = input_number(&input, 1) % 16 + 1;
    if (names_other_folders(file))
        return 0;

    struct bindings bindings = {0};
    struct problem problem = {0};
    int result = file.size ? bindings_load(&bindings, scratch_write("connectors", file), &problem) : 0;
    MUST((result < 0) == (problem.status && problem.message[0]));
    MUST(!strstr(problem.message, SECRET) || memmem(file.data, file.size, "same", strlen("same")));
    must_escape_well(problem.message);
    if (!result) {
        for (size_t i = 0; i < bindings.count; i++)
            check_binding(&bindings.items[i]);
        read_requests(input, piece_size, bindings.count ? bindings.items : &fixed);
        mask_echo(input, piece_size);
    }
    bindings_free(&bindings);
    return 0;
}
