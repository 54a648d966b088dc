/* Rules, presets and the policy file. */
#include "base/scope.h"
#include "host/policy/policy.h"
#include "tests/support/test.h"

#include <stdio.h>

#define FILE_OF(rules) "{\"rules\": [" rules "]}"
#define RULE(domain, action) "{\"domain\": \"" domain "\", \"action\": \"" action "\"}"
#define PORTS(domain, action, ports) \
    "{\"domain\": \"" domain "\", \"action\": \"" action "\", \"ports\": " ports "}"

static void release(struct policy **policy)
{
    policy_free(*policy);
}

#define AUTO_POLICY CLEANUP(release) struct policy *

static struct problem problem;

static struct policy *load(const char *option, const char *path)
{
    struct strings options = {.items = (char **)&option, .count = option != NULL};
    struct policy *policy = NULL;
    problem = (struct problem){0};
    int result = policy_load(&options, path, &policy, &problem);
    ck_assert_int_eq(result < 0, problem.status == STATUS_FAILED);
    ck_assert_int_eq(result < 0, !policy);
    return policy;
}

static const char *save(const char *text, size_t size)
{
    FILE *file = fopen("p.json", "w");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(text, 1, size, file), size);
    OK(fclose(file));
    return "p.json";
}

static struct policy *load_text(const char *text)
{
    return load(NULL, save(text, strlen(text)));
}

static void expect_refusal(const struct policy *policy, const char *words)
{
    ck_assert_msg(!policy && strstr(problem.message, words), "wanted '%s' in '%s'", words, problem.message);
    ck_assert_ptr_null(strstr(problem.message, "secret"));
}

TEST(an_option_matches_its_names_and_ports)
{
    static const struct {
        const char *rule, *name;
        uint16_t port;
        bool allowed;
    } cases[] = {
        {NULL, "a.test", 0, false},
        {"a.test", "a.test", 80, true},
        {"a.test", "a.test", 443, true},
        {"a.test", "a.test", 22, false},
        {"a.test", "b.a.test", 0, false},
        {"a.test", "a.test.evil", 0, false},
        {" A.Test.\r\n", "a.test", 80, true},
        {"*.a.test", "c.b.a.test", 443, true},
        {"*.a.test", "a.test", 0, false},
        {"*.a.test", "ba.test", 0, false},
        {"*", "any", 443, true},
        {"*", "any", 22, false},
        {"*:22", "any", 22, true},
        {"a.test.:65535", "a.test", 65535, true},
        {"a.test:8443", "a.test", 443, false},
        {"a.test:8443", "a.test", 0, true},
        {"@PyPI", "files.pythonhosted.org", 443, true},
        {"@pypi", "github.com", 0, false},
        {"@github", "codeload.github.com", 443, true},
        {"@huggingface", "cdn-lfs.hf.co", 443, true},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        AUTO_POLICY policy = load(cases[index].rule, NULL);
        ck_assert_msg(policy &&
                          policy_allows(policy, cases[index].name, cases[index].port) == cases[index].allowed,
                      "case %zu", index);
    }
}
END_TEST

TEST(the_closer_rule_wins_in_either_order_and_deny_wins_a_tie)
{
    static const struct {
        const char *first, *second;
        bool on_80, on_443, on_any;
    } cases[] = {
        {RULE("c.b.test", "allow"), RULE("*.b.test", "deny"), true, true, true},
        {RULE("c.b.test", "deny"), RULE("*.b.test:22", "allow"), false, false, false},
        {RULE("*.b.test", "allow"), RULE("*.test", "deny"), true, true, true},
        {RULE("*.b.test", "deny"), RULE("*.test", "allow"), false, false, false},
        {RULE("*.test", "allow"), RULE("*", "deny"), true, true, true},
        {RULE("c.b.test", "allow"), RULE("C.b.test.", "deny"), false, false, false},
        {RULE("c.b.test:22", "allow"), RULE("c.b.test", "deny"), false, false, false},
        {RULE("c.b.test:22", "allow"), RULE("*", "deny"), false, false, true},
        {RULE("c.b.test:80", "deny"), RULE("*", "allow"), false, true, true},
        {PORTS("c.b.test", "deny", "[443, 80]"), RULE("*", "allow"), false, false, false},
    };
    for (size_t turn = 0; turn < 2 * COUNT_OF(cases); turn++) {
        const __auto_type each = cases[turn / 2];
        char text[256];
        snprintf(text, sizeof text, FILE_OF("%s, %s"), turn % 2 ? each.first : each.second,
                 turn % 2 ? each.second : each.first);
        AUTO_POLICY policy = load_text(text);
        ck_assert_msg(policy_allows(policy, "c.b.test", 80) == each.on_80 &&
                          policy_allows(policy, "c.b.test", 443) == each.on_443 &&
                          policy_allows(policy, "c.b.test", 0) == each.on_any,
                      "%s", text);
    }
}
END_TEST

TEST(a_file_can_deny_part_of_an_options_preset_and_the_json_reads_back)
{
    const char *text =
        FILE_OF(RULE("pypi.org", "deny") ", {\"include\": \"pypi\"}," PORTS("*", "allow", "[1, 2]"));
    AUTO_POLICY policy = load("@pypi", save(text, strlen(text)));
    ck_assert(!policy_allows(policy, "pypi.org", 0));
    ck_assert(policy_allows(policy, "files.pythonhosted.org", 443));
    ck_assert_ptr_nonnull(strstr(policy_json(policy), PORTS("*", "allow", "[1, 2]")));
    AUTO_POLICY again = load_text(policy_json(policy));
    ck_assert_str_eq(policy_json(again), policy_json(policy));
}
END_TEST

TEST(every_preset_holds_only_valid_patterns_and_is_found_by_its_names)
{
    static const char *const cases[][2] = {
        {"@pypi", "pypi.org"}, {"@github", "api.github.com"}, {"@huggingface", "a.b.hf.co"}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        AUTO_POLICY policy = load(cases[index][0], NULL);
        AUTO_POLICY again = load_text(policy_json(policy));
        ck_assert_msg(again, "%s", problem.message);
        ck_assert_str_eq(policy_json(again), policy_json(policy));
        ck_assert_str_eq(preset_for(cases[index][1]), cases[index][0]);
    }
    ck_assert_ptr_null(preset_for("notpypi.org"));
}
END_TEST

TEST(the_way_a_file_was_saved_changes_nothing)
{
    AUTO_POLICY policy =
        load_text("\xef\xbb\xbf{\r\n\t\"rules\": [" RULE(" *.A.Test. ", " Deny") "]}\r\n\r\n");
    ck_assert_str_eq(policy_json(policy), "{\"rules\": [\n  " RULE("*.a.test", "deny") "\n]}\n");
    AUTO_POLICY bare = load_text("{}");
    ck_assert_str_eq(policy_json(bare), FILE_OF("") "\n");
}
END_TEST

TEST(a_bad_option_is_refused_with_the_way_out)
{
    static const char *const cases[][2] = {
        {" ", "--allow: the name is empty"},
        {"@npm", "'@npm'; the presets are @pypi, @github, @huggingface"},
        {"10.0.0.1", "--resolve"},
        {"10.0.0.0/8", "--resolve"},
        {"0x7f.1:80", "--resolve"},
        {"2130706433", "--resolve"},
        {"::1", "--resolve"},
        {"[fe80::1%lo]:80", "--resolve"},
        {"http://[::1]/", "--resolve"},
        {"https://A.test/simple?key=secret", "write it as a.test"},
        {"https://me:secret@a.test:8443/", "write it as a.test:8443"},
        {"me:secret@a.test", "write it as a.test"},
        {"https://secret/x@a.test", "write it as example.com"},
        {"https://secret:x", "write it as example.com"},
        {"@me:secret@a.test", "unknown preset"},
        {"a.test/secret", "not a URL"},
        {"a.test,b.test", "not a list"},
        {"@pypi,@github", "not a list"},
        {"b\xc3\xbc"
         "cher.test",
         "xn--"},
        {".a.test", "write *.a.test"},
        {"a.*.test", "* must stand alone"},
        {"*a.test", "* must stand alone"},
        {"*.", "name is missing"},
        {"a..test", "stray dot"},
        {"a.test..", "stray dot"},
        {"a b", "only letters"},
        {"a.test:", "1 to 65535"},
        {"a.test:0", "1 to 65535"},
        {"a.test:65536", "1 to 65535"},
        {"a.test:secret", "1 to 65535"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        expect_refusal(load(cases[index][0], NULL), cases[index][1]);
}
END_TEST

TEST(a_bad_file_is_refused_with_the_place_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "p.json: the file is empty"},
        {"\xef\xbb\xbf \r\n", "the file is empty"},
        {"\xff\xfe{", "UTF-16"},
        {"{\r\n \"rules\": [x]}", "p.json: line 2, column 12: not valid JSON"},
        {"{\"rules\": [", "ends too soon"},
        {"{\"rules\": [{},]}", "column 15: not valid JSON: remove the comma"},
        {"{\"rules\": [],}", "column 14: not valid JSON: remove the comma"},
        {"{'rules': []}", "column 2: not valid JSON: strings take straight double quotes"},
        {"// why\n{}", "line 1, column 1: not valid JSON: it has no comments"},
        {"```json\n{}\n```", "Markdown fence"},
        {"{}\n {}", "line 2, column 2: there is text after"},
        {"{\x01}", "control character"},
        {FILE_OF(RULE("a.test\\u0000.b", "allow")), "column 30: \\u0000"},
        {FILE_OF(RULE("a.test\\uZZZZ.b", "allow")), "four hexadecimal digits"},
        {"[]", "a policy is an object"},
        {"{\"rule\": []}", "p.json: unknown key \"rule\""},
        {"{\"rules\": [], \"rules\": []}", "duplicate key \"rules\""},
        {"{\"rules\": null}", "must be a list"},
        {FILE_OF("\"a.test\""), "rule 1: a rule is an object"},
        {FILE_OF(RULE("a", "allow") ", {\"port\": 1}"), "p.json: rule 2: unknown key \"port\""},
        {FILE_OF("{\"action\": \"deny\", \"action\": \"allow\"}"), "duplicate key \"action\""},
        {FILE_OF("{}"), "needs \"domain\" or \"include\""},
        {FILE_OF("{\"domain\": \"a\"}"), "\"action\" is missing"},
        {FILE_OF("{\"domain\": [\"a\"]}"), "\"domain\" must be a string"},
        {FILE_OF("{\"include\": \"npm\"}"), "rule 1: unknown preset 'npm'"},
        {FILE_OF("{\"include\": \"pypi\", \"action\": \"deny\"}"), "no other key"},
        {FILE_OF(RULE("a", "block")), "not \"block\""},
        {FILE_OF(RULE("@pypi", "allow")), "a preset is not a domain"},
        {FILE_OF(RULE("http://me:secret@a.test", "allow")), "rule 1: a rule takes a host name"},
        {FILE_OF(PORTS("a:1", "allow", "[2]")), "not in both"},
        {FILE_OF(PORTS("a", "deny", "[]")), "one or more"},
        {FILE_OF(PORTS("a", "allow", "443")), "must be a list"},
        {FILE_OF(PORTS("a", "allow", "[1, \"2\"]")), "item 2"},
        {FILE_OF(PORTS("a", "allow", "[1.5]")), "item 1"},
        {FILE_OF(PORTS("a", "allow", "[0]")), "item 1"},
        {FILE_OF(PORTS("a", "allow", "[1e99]")), "item 1"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        expect_refusal(load_text(cases[index][0]), cases[index][1]);
    expect_refusal(load(NULL, save("{}\0{}", 5)), "column 3: a NUL");
    expect_refusal(load(NULL, save("{\0}\0", 4)), "UTF-16");
    expect_refusal(load(NULL, "missing"), "missing: cannot read the policy: No such file");
    expect_refusal(load(NULL, "."), "Is a directory");
    AUTO_FREE char *huge = malloc(MIB + 1);
    memset(huge, '[', MIB + 1);
    expect_refusal(load(NULL, save(huge, MIB + 1)), "at most 1M");
    expect_refusal(load(NULL, save(huge, MIB)), "not valid JSON");
}
END_TEST

TEST(only_host_names_are_normalised)
{
    static const char *const refused[] = {"",     ".",   "127.1", "127.0.0.1.", "0X7F000001", "017700000001",
                                          "a.0x", "::1", "[::1]", "*.a",        "a\n",        "a:80"};
    char name[EGRESS_NAME_BYTES], text[256];
    for (size_t index = 0; index < COUNT_OF(refused); index++)
        ck_assert_msg(!name_normalise(refused[index], strlen(refused[index]), name), "%s", refused[index]);
    ck_assert(!name_normalise("a\0b", 3, name));
    ck_assert(name_normalise("_1.2-X.Cafe.", 12, name));
    ck_assert_str_eq(name, "_1.2-x.cafe");
    memset(text, 'a', sizeof text);
    ck_assert(!name_normalise(text, 64, name));
    text[63] = text[127] = text[191] = '.';
    ck_assert(!name_normalise(text, 254, name));
    text[253] = '.';
    ck_assert(name_normalise(text, 254, name));
    ck_assert_uint_eq(strlen(name), 253);
}
END_TEST

TEST(a_mutated_file_is_refused_or_reads_back_the_same)
{
    unsigned seed = 1, loaded = 0;
    for (int turn = 0; turn < 300; turn++) {
        char text[] =
            FILE_OF("{\"include\": \"pypi\"}," PORTS("*.some.long.name.test", "deny", "[80, 8443]"));
        text[rand_r(&seed) % (sizeof text - 1)] = rand_r(&seed) % 140;
        AUTO_POLICY policy = load(NULL, save(text, sizeof text - 1));
        if (!policy)
            continue;
        AUTO_POLICY again = load_text(policy_json(policy));
        ck_assert_str_eq(policy_json(again), policy_json(policy));
        loaded++;
    }
    ck_assert_uint_gt(loaded, 0);
}
END_TEST

TEST(an_address_is_quoted_without_what_surrounds_it)
{
    expect_refusal(load("192.0.2.2", NULL), "'192.0.2.2'");
    expect_refusal(load("192.0.2.2:secret", NULL), "'192.0.2.2'");
    expect_refusal(load("2001:db8::1/64", NULL), "'2001:db8::1'");
    expect_refusal(load("https://me:secret@[2001:db8::1]:8443/?key=secret", NULL), "'[2001:db8::1]'");
}
END_TEST

TEST(a_refusal_is_traced_to_its_deny_rule)
{
    // clang-format off
    AUTO_POLICY policy = load_text(FILE_OF(
        RULE("*.test", "allow") "," RULE("*.bad.test", "deny") "," RULE("worse.bad.test", "deny") ","
        PORTS("shut.test", "deny", "[80, 443]") "," PORTS("*", "deny", "[22]")));
    // clang-format on
    ck_assert_pstr_eq(policy_denying_rule(policy, "a.bad.test", 443), "*.bad.test");
    ck_assert_pstr_eq(policy_denying_rule(policy, "worse.bad.test", 0), "worse.bad.test");
    ck_assert_pstr_eq(policy_denying_rule(policy, "shut.test", 0), "shut.test");
    ck_assert_pstr_eq(policy_denying_rule(policy, "a.test", 22), "*");
    ck_assert_ptr_null(policy_denying_rule(policy, "a.test", 8443));
    ck_assert_ptr_null(policy_denying_rule(policy, "a.example", 0));
}
END_TEST
