#include "host/egress/setup.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

static void expect_problem(struct egress_options options, const char *cause)
{
    unsetenv("GLOVEBOX_PROXY");
    struct egress_setup *setup;
    struct strings warnings = {0};
    struct problem problem = {0};
    ck_assert_int_lt(egress_setup_create(&options, &setup, &warnings, &problem), 0);
    ck_assert_msg(strstr(problem.message, cause) && !strstr(problem.message, "secret"), "%s",
                  problem.message);
    egress_setup_free(setup);
}

#define ONE(text) ((struct strings){(char *[]){(char *)(text)}, 1, 1})

TEST(a_bad_pin_names_its_cause)
{
    expect_problem((struct egress_options){.pins = ONE("a.test")}, "takes NAME=ADDR");
    expect_problem((struct egress_options){.pins = ONE("=::1")}, "not a host name");
    expect_problem((struct egress_options){.pins = ONE("a.test=127.1")}, "not an IPv4 or IPv6 address");
}

TEST(a_bad_published_port_is_refused)
{
    const char *const texts[] = {"0", "65536", ":80", "80:", "1:2:3", "http", "-1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_problem((struct egress_options){.published = ONE(texts[i])}, "each from 1 to 65535");
}

TEST(a_bad_proxy_is_never_quoted)
{
    const char *const cases[][2] = {{"https://me:secret@p.test:1", "start with http://"},
                                    {"http://me:secret@p.test", "no port"},
                                    {"http://me:secret", "no port"},
                                    {"http://me:secret@p.test:1/x", "a path"},
                                    {"http://secret@p.test:1", "no password"},
                                    {"http://me:secret%@p.test:1", "%25"},
                                    {"http://me:secret@:1", "neither"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem((struct egress_options){.proxy = cases[i][0]}, cases[i][1]);
}

TEST(a_resolver_is_an_address_and_maybe_a_port)
{
    const struct {
        const char *text, *address;
        uint16_t port;
    } good[] = {{"127.0.0.1", "127.0.0.1", 53},
                {"127.0.0.1:54", "127.0.0.1", 54},
                {"::1", "::1", 53},
                {"[::1]", "::1", 53},
                {"[::1]:54", "::1", 54}};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        struct endpoint endpoint = {.port = 53};
        ck_assert(endpoint_parse(good[i].text, &endpoint) && endpoint.port == good[i].port);
        struct address_text address = endpoint_format_address(&endpoint.address);
        ck_assert_str_eq(address.text, good[i].address);
    }
    const char *const bad[] = {"a.test", "127.0.0.1:", "127.0.0.1:0", "[127.0.0.1]:53", "[::1", "[]"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_problem((struct egress_options){.dns = bad[i]}, "--dns takes");
}
