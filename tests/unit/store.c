/* The store's files, and the ceiling over a sandbox's policy. */
#include "host/store/store.h"

#include "base/scope.h"
#include "host/keeper/policies.h"
#include "host/store/entries.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdio.h>

static char home[] = "/tmp/glovebox-store-XXXXXX";

static void remove_home(void)
{
    delete_entry(AT_FDCWD, home);
}

static int open_section(void)
{
    ck_assert_ptr_nonnull(mkdtemp(home));
    atexit(remove_home);
    int folder = store_open(home, SANDBOXES_FOLDER, NULL, &(struct problem){0});
    ck_assert_int_ge(folder, 0);
    return folder;
}

static void expect_text(int folder, const char *name, const char *expected)
{
    AUTO_FREE char *text = NULL;
    ck_assert_int_eq(store_read(folder, name, &text), 0);
    ck_assert_str_eq(text, expected);
}

TEST(a_sweep_spares_a_draft_until_its_writer_has_gone)
{
    AUTO_FD folder = open_section();
    struct draft draft;
    ck_assert_int_eq(draft_open(&draft, folder), 0);
    store_sweep(folder);
    ck_assert(has_entry(folder, draft.name));
    close(draft.fd);
    store_sweep(folder);
    ck_assert(!has_entry(folder, draft.name));
}

TEST(a_link_keeps_its_text_when_the_original_is_replaced)
{
    AUTO_FD folder = open_section();
    ck_assert_int_eq(store_write(folder, "copy", "older", false), 0);
    ck_assert_int_eq(store_write(folder, "original", "old", false), 0);
    ck_assert_int_eq(store_link(folder, "original", folder, "copy", true), 0);
    ck_assert_int_eq(store_write(folder, "original", "new", true), 0);
    expect_text(folder, "copy", "old");
}

TEST(a_file_that_cannot_be_linked_is_copied)
{
    AUTO_FD folder = open_section();
    ck_assert_int_eq(store_write(folder, "original", "text", false), 0);
    AUTO_FD nameless = openat(folder, "original", O_RDONLY);
    ck_assert_int_eq(delete_entry(folder, "original"), 0);
    ck_assert_int_eq(
        store_link(AT_FDCWD, path_format("/proc/self/fd/%d", nameless).text, folder, "copy", true), 0);
    expect_text(folder, "copy", "text");
}

TEST(settings_come_back_as_they_were_written)
{
    AUTO_FD folder = open_section();
    CLEANUP(settings_free)
    struct settings before = {.created = 1798190000123 * MILLISECOND, .expires = NEVER};
    CLEANUP(settings_free) struct settings after;
    strings_add(&before.options, "--env=A=\"\\\n\xff");
    ck_assert_int_eq(settings_write(folder, &before, false), 0);
    ck_assert_int_eq(settings_read(folder, "box", &after, &(struct problem){0}), 0);
    ck_assert_str_eq(after.options.items[0], before.options.items[0]);
    ck_assert_int_eq(after.created, before.created);
    ck_assert_int_eq(after.expires, NEVER);
}

#define ALLOW(name) "{\"domain\": \"" name "\", \"action\": \"allow\"}"
#define DENY(name) "{\"domain\": \"" name "\", \"action\": \"deny\"}"

static int try_policy(int folder, const char *rules)
{
    AUTO_POLICY policy = NULL;
    struct problem problem = {0};
    ck_assert_int_eq(policy_parse(path_format("{\"rules\": [%s]}", rules).text, "test", &policy, &problem),
                     0);
    return place_write_policy(&(struct place){.name = "box", .folder = folder}, policy, &problem);
}

TEST(a_policy_may_only_narrow_its_ceiling)
{
    AUTO_FD folder = open_section();
    const char *ceiling =
        "{\"rules\": [" ALLOW("*.a.test") "," DENY("admin.a.test") "," DENY("*.in.a.test") "]}";
    ck_assert_int_eq(store_write(folder, CEILING_FILE, ceiling, false), 0);
    const char *const within[] = {"", DENY("*"), ALLOW("www.a.test:443"), ALLOW("*.out.a.test"),
                                  ALLOW("*.a.test") "," DENY("admin.a.test") "," DENY("*.in.a.test")};
    const char *const beyond[] = {ALLOW("*"),
                                  ALLOW("a.test"),
                                  ALLOW("www.a.test:22"),
                                  ALLOW("admin.a.test"),
                                  ALLOW("x.in.a.test"),
                                  ALLOW("*.a.test") "," DENY("admin.a.test"),
                                  ALLOW("*.a.test") "," DENY("admin.a.test:80") "," DENY("*.in.a.test")};
    for (size_t i = 0; i < COUNT_OF(within); i++)
        ck_assert_msg(try_policy(folder, within[i]) == 0, "%s", within[i]);
    for (size_t i = 0; i < COUNT_OF(beyond); i++)
        ck_assert_msg(try_policy(folder, beyond[i]) == -EACCES, "%s", beyond[i]);
}
