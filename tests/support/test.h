/* Tests are Check tests that register themselves. Each runs in a process of its own, in an empty folder.
 * CK_RUN_CASE=name picks one, and CK_EXCLUDE_TAGS="name name" leaves some out. */
#pragma once

#include <check.h>
#include <errno.h>

void test_register(const TTest *test);

#define TEST(name)                                                 \
    static const TTest *name;                                      \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(name);                                       \
    }                                                              \
    START_TEST(name)

/* Asserts that a libc call succeeds, and gives its result. */
#define OK(call)                                                                 \
    ({                                                                           \
        __auto_type ok_result_ = (call);                                         \
        int ok_errno_ = errno;                                                   \
        ck_assert_msg((long)ok_result_ != -1, "%s: errno %d", #call, ok_errno_); \
        ok_result_;                                                              \
    })

/* Asserts that a libc call fails with this errno. */
#define FAILS(call, expected)                                                                             \
    do {                                                                                                  \
        errno = 0;                                                                                        \
        long fails_result_ = (long)(call);                                                                \
        int fails_errno_ = errno;                                                                         \
        ck_assert_msg(fails_result_ == -1 && fails_errno_ == (expected), "%s gave %ld, errno %d, not %s", \
                      #call, fails_result_, fails_errno_, #expected);                                     \
    } while (0)
