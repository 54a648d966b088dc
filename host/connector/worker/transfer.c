#include "host/connector/worker/transfer.h"

#include "base/scope.h"
#include "host/connector/worker/origin.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

enum { CONNECT_SECONDS = 60, WAKE_MILLISECONDS = 60 * 1000 };

struct transfer {
    const struct briefing *briefing;
    CURLM *multi;
    CURL *easy;
    struct curl_slist *stand_in;

    struct guest *guest;
    struct http_request *request;
    struct reply *reply;
    bool starved;  /* the upload is paused until the guest sends more */
    bool heard;    /* the origin has sent something since the last wait */
    bool bad_body; /* the guest's fault, not the origin's */
    struct problem problem;
    char curl_error[CURL_ERROR_SIZE];
};

bool transfers_initialise(void)
{
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

struct transfer *transfer_create(const struct briefing *briefing)
{
    struct transfer *transfer = calloc(1, sizeof *transfer);
    if (!transfer)
        return NULL;
    transfer->briefing = briefing;
    transfer->multi = curl_multi_init();
    transfer->easy = curl_easy_init();
    /* We do the dialling. An address in the name's place keeps libcurl from looking the name up. */
    transfer->stand_in = curl_slist_append(NULL, "::127.0.0.1:");
    if (transfer->multi && transfer->easy && transfer->stand_in)
        return transfer;
    transfer_free(transfer);
    return NULL;
}

void transfer_free(struct transfer *transfer)
{
    if (!transfer)
        return;
    curl_easy_cleanup(transfer->easy);
    curl_multi_cleanup(transfer->multi);
    curl_slist_free_all(transfer->stand_in);
    free(transfer);
}

static curl_socket_t on_open(void *state, curlsocktype purpose, struct curl_sockaddr *address)
{
    struct transfer *transfer = state;
    int fd = origin_dial(transfer->briefing, transfer->guest->fd, &transfer->problem);
    return fd < 0 ? CURL_SOCKET_BAD : fd;
}

static int on_opened(void *state, curl_socket_t fd, curlsocktype purpose)
{
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static size_t on_upload(char *out, size_t size, size_t count, void *state)
{
    struct transfer *transfer = state;
    struct guest *guest = transfer->guest;
    struct body *body = &transfer->request->body;
    long result = 0;
    while (!result && body->state != BODY_DONE)
        result = guest->at < guest->end ? body_decode(body, &guest->at, guest->end, out, size * count)
                                        : guest_fill(guest);
    if (result >= 0)
        return (size_t)result;
    transfer->starved = result == -EAGAIN;
    transfer->bad_body = !transfer->starved;
    return transfer->starved ? CURL_READFUNC_PAUSE : CURL_READFUNC_ABORT;
}

static size_t on_header(char *line, size_t size, size_t count, void *state)
{
    struct transfer *transfer = state;
    transfer->heard = true;
    if (reply_add_line(transfer->reply, line, size * count) == 0)
        return size * count;
    (void)PROBLEM(&transfer->problem, "the head of its reply is malformed or too large");
    return 0;
}

/* It waits for the guest to read, which is what holds the origin back. */
static size_t on_body(char *data, size_t size, size_t count, void *state)
{
    struct transfer *transfer = state;
    transfer->heard = true;
    return reply_add_body(transfer->reply, data, size * count) < 0 ? 0 : size * count;
}

/* To libcurl, "Name;" is a header with an empty value, and "Name:" removes one of its own. */
static int add_header(struct curl_slist **list, const char *name, const char *separator, const char *value)
{
    AUTO_FREE char *line = NULL;
    if (asprintf(&line, "%s%s%s", name, separator, value) < 0) {
        line = NULL;
        return -ENOMEM;
    }
    struct curl_slist *longer = curl_slist_append(*list, line);
    if (!longer)
        return -ENOMEM;
    *list = longer;
    return 0;
}

static int list_headers(const struct transfer *transfer, struct curl_slist **list)
{
    const struct binding *binding = &transfer->briefing->binding;
    const struct http_request *request = transfer->request;
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        if (http_request_forwards(request, binding, header->name))
            TRY(add_header(list, header->name, *header->value ? ": " : ";", header->value));
    }
    TRY(add_header(list, "Accept", ":", ""));
    TRY(add_header(list, "Expect", ":", ""));
    TRY(add_header(list, "Accept-Encoding", ": ", "identity"));
    char separator[sizeof binding->prefix + 2];
    snprintf(separator, sizeof separator, ": %s", binding->prefix);
    return add_header(list, binding->header, separator, binding->secret);
}

#define SET(option, value) TRY(-(int)curl_easy_setopt(transfer->easy, CURLOPT_##option, value))

static int set_origin(struct transfer *transfer)
{
    const struct binding *binding = &transfer->briefing->binding;
    char url[sizeof binding->host + 32];
    snprintf(url, sizeof url, "https://%s:%u/", binding->host, binding->port);
    SET(URL, url);
    SET(CONNECT_TO, transfer->stand_in);
    SET(PROXY, "");
    SET(FOLLOWLOCATION, 0L);
    SET(SSL_VERIFYPEER, 1L);
    SET(SSL_VERIFYHOST, 2L);
    SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    SET(TCP_KEEPALIVE, 1L);
    if (*binding->ca_file) {
        SET(CAINFO, binding->ca_file);
        SET(CAPATH, NULL);
    }
    return 0;
}

static int set_callbacks(struct transfer *transfer)
{
    SET(NOSIGNAL, 1L);
    SET(ERRORBUFFER, transfer->curl_error);
    SET(OPENSOCKETFUNCTION, on_open);
    SET(OPENSOCKETDATA, transfer);
    SET(SOCKOPTFUNCTION, on_opened);
    SET(READFUNCTION, on_upload);
    SET(READDATA, transfer);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, transfer);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, transfer);
    return 0;
}

static int set_request(struct transfer *transfer, struct curl_slist **headers)
{
    const struct http_request *request = transfer->request;
    TRY(list_headers(transfer, headers));
    SET(HTTPHEADER, *headers);
    SET(CUSTOMREQUEST, request->method);
    SET(REQUEST_TARGET, request->target);
    if (!strcmp(request->method, "HEAD")) {
        SET(NOBODY, 1L);
    } else if (request->chunked || request->has_length) {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, request->chunked ? -1 : (curl_off_t)request->body.remaining);
    }
    return 0;
}

static void resume_upload(struct transfer *transfer)
{
    transfer->starved = false;
    curl_easy_pause(transfer->easy, CURLPAUSE_CONT);
}

/* libcurl can watch a descriptor only for input or output. An epoll set turns a hang-up into input. */
static CURLcode drive(struct transfer *transfer, int watcher)
{
    for (int running = 1; curl_multi_perform(transfer->multi, &running) == CURLM_OK;) {
        if (!running) {
            const CURLMsg *done = curl_multi_info_read(transfer->multi, &running);
            return done ? done->data.result : CURLE_FAILED_INIT;
        }
        /* An early reply may have ended the upload, and libcurl does not finish one that is paused. */
        bool stale_pause = transfer->heard && transfer->starved;
        transfer->heard = false;
        if (stale_pause) {
            resume_upload(transfer);
            continue;
        }
        struct epoll_event event = {.events = transfer->starved ? EPOLLIN : 0};
        struct curl_waitfd wait = {.fd = watcher, .events = CURL_WAIT_POLLIN};
        if (epoll_ctl(watcher, EPOLL_CTL_MOD, transfer->guest->fd, &event) < 0 ||
            curl_multi_poll(transfer->multi, &wait, 1, WAKE_MILLISECONDS, NULL) != CURLM_OK)
            break;
        if (wait.revents && !transfer->starved)
            return CURLE_ABORTED_BY_CALLBACK;
        if (wait.revents)
            resume_upload(transfer);
    }
    return CURLE_OUT_OF_MEMORY;
}

static CURLcode perform(struct transfer *transfer)
{
    AUTO_FD watcher = epoll_create1(EPOLL_CLOEXEC);
    struct curl_slist *headers = NULL;
    CURLcode code = CURLE_FAILED_INIT;
    if (epoll_ctl(watcher, EPOLL_CTL_ADD, transfer->guest->fd, &(struct epoll_event){0}) == 0 &&
        set_origin(transfer) == 0 && set_callbacks(transfer) == 0 && set_request(transfer, &headers) == 0 &&
        curl_multi_add_handle(transfer->multi, transfer->easy) == CURLM_OK) {
        code = drive(transfer, watcher);
        curl_multi_remove_handle(transfer->multi, transfer->easy);
    }
    curl_easy_reset(transfer->easy);
    curl_slist_free_all(headers);
    return code;
}

static void explain(struct transfer *transfer, CURLcode code)
{
    const struct binding *binding = &transfer->briefing->binding;
    if (transfer->bad_body) {
        reply_refuse(transfer->reply, "400 Bad Request", "the request's body is malformed or cut short");
        return;
    }
    /* libcurl's own words on a failed handshake would name the stand-in address. */
    bool detailed =
        *transfer->curl_error && code != CURLE_SSL_CONNECT_ERROR && code != CURLE_OPERATION_TIMEDOUT;
    (void)PROBLEM(&transfer->problem, "%s", detailed ? transfer->curl_error : curl_easy_strerror(code));
    char *cause = transfer->problem.message;
    mask_text(binding->secret, cause, strlen(cause));
    reply_refuse(transfer->reply, "502 Bad Gateway", "the request to %s:%u failed: %s", binding->host,
                 binding->port, cause);
}

bool transfer_perform(struct transfer *transfer, struct guest *guest, struct http_request *request,
                      struct reply *reply)
{
    *transfer = (struct transfer){.briefing = transfer->briefing,
                                  .multi = transfer->multi,
                                  .easy = transfer->easy,
                                  .stand_in = transfer->stand_in,
                                  .guest = guest,
                                  .request = request,
                                  .reply = reply};
    CURLcode code = perform(transfer);
    if (reply->started)
        return code == CURLE_OK && reply_end(reply) == 0;
    explain(transfer, code == CURLE_OK ? CURLE_WEIRD_SERVER_REPLY : code);
    return false;
}
