/* The broker's network, with the test playing the sentry and every server, in a network namespace of its own.
 */
#include "base/channel.h"
#include "base/scope.h"
#include "host/egress/service.h"
#include "tests/support/test.h"

#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

enum { SERVER_PORT = 8000, DNS_PORT = 5300, PROXY_PORT = 3128, DNS_HEADER = 12 };

#define REQUEST "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
#define RULE(name) "{\"domain\": \"" name "\", \"action\": \"allow\"}"
#define RULES(first, second) "{\"rules\": [" RULE(first) ", " RULE(second) "]}"

static struct loop loop;
static struct egress_options options = {
    .dns = "127.0.0.1:5300", .max_connections = UNLIMITED_CONNECTIONS, .max_sent = UINT64_MAX};
static struct egress_record record;
static struct tally denied;
static struct egress_service service;
static struct egress_answer answer;
static int requests, arrivals, server, dns, warnings;

static union socket_address loopback(uint16_t port)
{
    return (union socket_address){
        .v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}}};
}

static int serve_on(int type, uint16_t port)
{
    int fd = OK(socket(AF_INET, type, 0));
    union socket_address address = loopback(port);
    OK(bind(fd, &address.any, sizeof address.v4));
    if (type == SOCK_STREAM)
        OK(listen(fd, EGRESS_MAX_LINKS));
    return fd;
}

static void count_warning(const char *text)
{
    warnings++;
}

static int make_channel(int *ours)
{
    int ends[2];
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    *ours = ends[0];
    return ends[1];
}

static void write_policy(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

/* Allows a.test, which is pinned, and b.test, which is not. */
static void start(void)
{
    unsetenv("GLOVEBOX_PROXY");
    write_policy("policy.json", RULES("a.test:8000", "b.test:8000"));
    if (unshare(CLONE_NEWNET))
        OK(unshare(CLONE_NEWUSER | CLONE_NEWNET));
    AUTO_FD control = OK(socket(AF_INET, SOCK_DGRAM, 0));
    OK(ioctl(control, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}));
    server = serve_on(SOCK_STREAM, SERVER_PORT);
    dns = serve_on(SOCK_DGRAM, DNS_PORT);

    options.policy = "policy.json";
    strings_add(&options.pins, "A.test.=127.0.0.1");
    struct problem problem = {0};
    CLEANUP(strings_free) struct strings notes = {0};
    service.gateway = (struct gateway){.loop = &loop, .record = &record, .denied = &denied};
    ck_assert_msg(!egress_setup_create(&options, &service.gateway.setup, &notes, &problem), "%s",
                  problem.message);
    service.requests_channel = make_channel(&requests);
    service.arrivals_channel = make_channel(&arrivals);
    service.warn = count_warning;
    egress_start(&service);
}

static void finish(void)
{
    egress_detach(&service);
    egress_finish(&service);
    ck_assert(egress_idle(&service) && !loop.watch_count && loop_next_deadline(&loop) == NEVER);
    egress_setup_free(TAKE(service.gateway.setup));
}

static bool readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

static int await(int fd)
{
    while (!readable(fd))
        loop_wait(&loop, deadline_after(MILLISECOND));
    return fd;
}

/* Gives the link if there is one, or else the answer's error. */
static int exchange(const void *request, size_t size)
{
    struct channel_fds fds;
    ck_assert(!channel_send(requests, request, size, NULL, 0));
    ck_assert_int_gt(channel_receive(await(requests), &answer, sizeof answer, &fds, 0), 0);
    return fds.count ? fds.fds[0] : answer.error;
}

static int ask(uint32_t operation, const char *name, uint32_t port)
{
    struct egress_request request = {.operation = operation, .port = port};
    snprintf(request.name, sizeof request.name, "%s", name);
    return exchange(&request, sizeof request);
}

static void expect(int fd, const char *bytes, size_t size)
{
    char got[256];
    ck_assert_int_eq(channel_receive(await(fd), got, sizeof got, NULL, 0), size);
    ck_assert_mem_eq(got, bytes, size);
}

static void expect_text(int fd, const char *text)
{
    expect(fd, text, strlen(text));
}

static void expect_failure(int link, int error)
{
    expect(link, (char[]){LINK_FAILED, (char)error}, 2);
    expect(link, "", 0);
}

static void expect_reset(int fd)
{
    FAILS(read(await(fd), &(char){0}, 1), ECONNRESET);
}

static void expect_denial(const char *kind, const char *target)
{
    ck_assert_uint_gt(denied.size, 0);
    ck_assert_str_eq(denied.entries[denied.size - 1].kind, kind);
    ck_assert_str_eq(denied.entries[denied.size - 1].target, target);
}

static void send_data(int link, const char *text)
{
    char message[256];
    OK(write(link, message, (size_t)snprintf(message, sizeof message, "%c%s", LINK_DATA, text)));
}

static int connect_to_server(int *upstream)
{
    int link = ask(EGRESS_CONNECT, "a.test", SERVER_PORT);
    expect(link, (char[]){LINK_CONNECTED}, 1);
    *upstream = OK(accept(server, NULL, NULL));
    return link;
}

/* Answers both questions about b.test: with 127.0.0.1, or that there is no such name. */
static void answer_queries(bool found)
{
    static const char address[] = "\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x7f\0\0\1";
    for (int i = 0; i < 2; i++) {
        char packet[512];
        union socket_address from;
        socklen_t from_size = sizeof from;
        size_t size = (size_t)OK(recvfrom(await(dns), packet, sizeof packet / 2, 0, &from.any, &from_size));
        ck_assert_str_eq(packet + DNS_HEADER, "\1b\4test");
        size = DNS_HEADER + sizeof "\1b\4test" + 4;
        bool has_record = found && packet[size - 3] == 1;
        memcpy(packet + 2, (char[]){'\x81', found ? '\x80' : '\x83', 0, 1, 0, has_record, 0, 0, 0, 0},
               DNS_HEADER - 2);
        memcpy(packet + size, address, sizeof address);
        OK(sendto(dns, packet, size + (has_record ? sizeof address - 1 : 0), 0, &from.any, from_size));
    }
}

TEST(malformed_requests_are_refused)
{
    start();
    struct egress_request request[2] = {{.operation = EGRESS_CONNECT, .port = SERVER_PORT, .name = "a.test"}};
    ck_assert_int_eq(exchange(request, 1), -EINVAL);
    ck_assert_int_eq(exchange(request, sizeof *request - 1), -EINVAL);
    ck_assert_int_eq(exchange(request, sizeof request), -EINVAL);
    memset(request->name, 'a', sizeof request->name);
    ck_assert_int_eq(exchange(request, sizeof *request), -EINVAL);
    ck_assert_int_eq(ask(EGRESS_POLICY + 1, "a.test", SERVER_PORT), -EINVAL);
    ck_assert_int_eq(ask(EGRESS_CONNECT, "a.test", 0), -EINVAL);
    ck_assert_int_eq(ask(EGRESS_CONNECT, "a.test", 65536 + SERVER_PORT), -EINVAL);
    *request = (struct egress_request){.operation = EGRESS_POLICY, .offset = UINT64_MAX};
    ck_assert_int_eq(exchange(request, sizeof *request), 0);
    ck_assert(!readable(server) && !readable(dns));
    finish();
}

TEST(a_sentry_that_reads_no_answers_is_cut_off)
{
    start();
    struct egress_request request = {.operation = EGRESS_POLICY};
    for (int i = 0; i < 100000 && service.requests.events; i++) {
        ck_assert(!channel_send(requests, &request, sizeof request, NULL, 0));
        loop_wait(&loop, 0);
    }
    ck_assert(!service.requests.events);
    finish();
}

TEST(lookups_and_denials_contact_nobody)
{
    start();
    ck_assert_int_eq(ask(EGRESS_LOOKUP, "b.test", 0), 0);
    const char *const names[] = {"", "127.0.0.1", "a.test\r\nHost: b", "c.test"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_int_eq(ask(EGRESS_CONNECT, names[i], SERVER_PORT), -EACCES);
        ck_assert_int_eq(ask(EGRESS_LOOKUP, names[i], 0), -EACCES);
        expect_denial("dns", names[i]);
    }
    ck_assert_int_eq(ask(EGRESS_CONNECT, "b.test", 81), -EACCES);
    expect_denial("connect", "b.test:81");
    ck_assert(ends_with(record.hint, "--allow b.test:81"));
    ck_assert(!readable(server) && !readable(dns) && !service.gateway.resolver.channel);
    finish();
}

TEST(each_direction_ends_by_itself_and_is_counted)
{
    start();
    int upstream, link = connect_to_server(&upstream);
    send_data(link, REQUEST);
    OK(write(link, (char[]){LINK_END}, 1));
    expect_text(upstream, REQUEST);
    expect_text(upstream, "");
    OK(write(upstream, "yes", 3));
    close(upstream);
    expect(link, "\0yes", 4);
    expect(link, (char[]){LINK_END}, 1);
    expect(link, "", 0);
    ck_assert_str_eq(record.allowed.entries[0].target, "a.test:8000");
    ck_assert_mem_eq(record.traffic, (&(struct traffic){0, strlen(REQUEST), 3}), sizeof(struct traffic));
    finish();
}

TEST(resets_pass_both_ways_and_last_words_arrive)
{
    start();
    int upstream, link = connect_to_server(&upstream);
    close(link);
    expect_reset(upstream);

    link = connect_to_server(&upstream);
    OK(write(upstream, "no", 2));
    OK(setsockopt(upstream, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger)));
    close(upstream);
    send_data(link, REQUEST);
    expect(link, "\0no", 3);
    expect_failure(link, ECONNRESET);

    link = connect_to_server(&upstream);
    send_data(link, REQUEST);
    OK(write(link, (char[]){LINK_END}, 1));
    close(link);
    expect_text(upstream, REQUEST);
    expect_text(upstream, "");
    finish();
}

TEST(malformed_link_messages_reset_the_connection)
{
    start();
    static char message[EGRESS_DATA_MAX + 2];
    const size_t cases[][2] = {{LINK_DATA, 1},   {LINK_DATA, sizeof message},
                               {LINK_END, 2},    {LINK_CONNECTED, 1},
                               {LINK_FAILED, 2}, {200, 9}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int upstream, link = connect_to_server(&upstream);
        message[0] = (char)cases[i][0];
        OK(write(link, message, cases[i][1]));
        expect_failure(link, EPROTO);
        expect_reset(upstream);
    }
    ck_assert_uint_eq(record.traffic[0].failed, COUNT_OF(cases));
    finish();
}

TEST(a_guest_that_does_not_read_holds_the_server_up)
{
    start();
    static char block[64 * KIB];
    int upstream;
    connect_to_server(&upstream);
    for (int i = 0; i < 200; i++) {
        send(upstream, block, sizeof block, MSG_DONTWAIT);
        loop_wait(&loop, 0);
    }
    ck_assert(record.traffic[0].received > 0 && record.traffic[0].received < MIB);
    finish();
}

TEST(a_forbidden_address_and_a_missing_name_fail_the_dial)
{
    start();
    int link = ask(EGRESS_CONNECT, "b.test", SERVER_PORT);
    answer_queries(true);
    expect_failure(link, EACCES);
    expect_denial("address", "b.test (127.0.0.1)");
    ck_assert(ends_with(record.hint, "--resolve b.test=127.0.0.1"));

    link = ask(EGRESS_CONNECT, "b.test", SERVER_PORT);
    answer_queries(false);
    expect_failure(link, EHOSTUNREACH);
    ck_assert(!readable(server) && !readable(dns));

    /* This one is still being looked up at the end. */
    ck_assert_int_gt(ask(EGRESS_CONNECT, "b.test", SERVER_PORT), 0);
    finish();
}

TEST(a_dial_falls_back_and_then_gives_the_usual_error)
{
    strings_add(&options.pins, "a.test=::1");
    strings_add(&options.pins, "a.test=127.0.0.2");
    start();
    int upstream;
    connect_to_server(&upstream);
    close(server);
    expect_failure(ask(EGRESS_CONNECT, "a.test", SERVER_PORT), ECONNREFUSED);
    finish();
}

static int tunnel(int proxy, const char *reply)
{
    int link = ask(EGRESS_CONNECT, "b.test", SERVER_PORT);
    answer_queries(false);
    int upstream = OK(accept(await(proxy), NULL, NULL));
    expect_text(upstream, "CONNECT b.test:8000 HTTP/1.1\r\nHost: b.test:8000\r\nProxy-Authorization: Basic "
                          "bWU6cEBzcw==\r\n\r\n");
    OK(write(upstream, reply, strlen(reply)));
    close(upstream);
    return link;
}

TEST(a_proxy_is_asked_for_a_tunnel)
{
    options.proxy = "http://me:p%40ss@127.0.0.1:3128/";
    start();
    int proxy = serve_on(SOCK_STREAM, PROXY_PORT);
    int link = tunnel(proxy, "HTTP/1.1 200 OK\r\n\r\nhi");
    expect(link, (char[]){LINK_CONNECTED}, 1);
    expect(link, "\0hi", 3);
    expect_failure(tunnel(proxy, "HTTP/1.1 407 Who\r\n\r\n"), EACCES);
    expect_failure(tunnel(proxy, "\r\n\r\n"), ECONNREFUSED);
    expect_failure(tunnel(proxy, "HTTP/1.1 200"), ECONNREFUSED);

    link = ask(EGRESS_CONNECT, "b.test", SERVER_PORT);
    answer_queries(true);
    expect_failure(link, EACCES);
    ck_assert(!readable(proxy));
    finish();
}

TEST(caps_are_enforced)
{
    options.max_connections = EGRESS_MAX_LINKS + 1;
    options.max_sent = strlen(REQUEST);
    start();
    int upstream, link = connect_to_server(&upstream);
    int other = -1;
    for (int i = 1; i < EGRESS_MAX_LINKS; i++)
        ck_assert_int_gt(other = ask(EGRESS_CONNECT, "a.test", SERVER_PORT), 0);
    ck_assert_int_eq(ask(EGRESS_CONNECT, "a.test", SERVER_PORT), -EACCES);
    expect_denial("limit", "open connections");
    close(other);
    loop_wait(&loop, 0);
    ck_assert_int_gt(ask(EGRESS_CONNECT, "a.test", SERVER_PORT), 0);
    ck_assert_int_eq(ask(EGRESS_CONNECT, "a.test", SERVER_PORT), -EACCES);
    expect_denial("limit", "--max-connections");

    send_data(link, REQUEST);
    expect_text(upstream, REQUEST);
    send_data(link, REQUEST);
    expect_failure(link, EACCES);
    expect_reset(upstream);
    expect_denial("limit", "--max-sent");
    finish();
}

TEST(tightening_resets_what_is_no_longer_allowed)
{
    start();
    int kept_upstream, kept = connect_to_server(&kept_upstream);
    int upstream, link = connect_to_server(&upstream);
    send_data(link, "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
    expect_text(upstream, "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");

    write_policy("policy.json", "{");
    ck_assert_int_eq(ask(EGRESS_LOOKUP, "b.test", 0), 0);
    ck_assert(warnings == 1 && answer.generation == 1);

    write_policy("next", RULES("a.test:8000", "c.test"));
    OK(rename("next", "policy.json"));
    expect_failure(link, ECONNRESET);
    expect_reset(upstream);
    ck_assert_int_eq(ask(EGRESS_LOOKUP, "c.test", 0), 0);
    ck_assert(answer.generation == 2 && !readable(kept));

    send_data(kept, "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
    expect_failure(kept, EACCES);
    expect_reset(kept_upstream);
    expect_denial("http", "b.test");
    finish();
}

TEST(a_published_port_brings_a_connected_link)
{
    strings_add(&options.published, "9000:80");
    start();
    int client = OK(socket(AF_INET, SOCK_STREAM, 0));
    union socket_address address = loopback(9000);
    OK(connect(client, &address.any, sizeof address.v4));
    struct egress_arrival arrival;
    struct channel_fds fds;
    ck_assert_int_eq(channel_receive(await(arrivals), &arrival, sizeof arrival, &fds, 0), sizeof arrival);
    ck_assert(arrival.port == 80 && fds.count == 1);
    OK(write(client, "in", 2));
    expect(fds.fds[0], "\0in", 3);
    send_data(fds.fds[0], "out");
    expect_text(client, "out");
    finish();
}
