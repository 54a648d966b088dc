#include "sentry/procfs/format.h"
#include "tests/support/test.h"

static void assert_cores(unsigned count, uint64_t cores, const char *expected)
{
    struct ledger ledger = {.limit = MIB};
    struct synthetic_text text = {.ledger = &ledger};
    print_core_list(&text, cores);
    print_core_mask(&text, count, cores);
    synthetic_append(&text, "", 1);
    ck_assert_str_eq(text.data, expected);
    ledger_free(&ledger, text.data);
}

TEST(sets_of_cores_are_written_as_linux_does)
{
    assert_cores(1, 1, "0\n1\n");
    assert_cores(8, 0x27, "0-2,5\n27\n");
    assert_cores(12, 0x6, "1-2\n006\n");
    assert_cores(33, 0x100000001, "0,32\n1,00000001\n");
    assert_cores(64, UINT64_MAX, "0-63\nffffffff,ffffffff\n");
}
