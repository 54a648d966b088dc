#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only a hang should ever reach it. */
enum { TIMEOUT_SECONDS = 60 };

static Suite *suite;

static void enter_empty_folder(void)
{
    char name[] = "XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(name));
    OK(chdir(name));
}

void test_register(const TTest *test)
{
    if (!suite)
        suite = suite_create(program_invocation_short_name);
    TCase *single = tcase_create(test->name);
    tcase_set_tags(single, test->name);
    tcase_set_timeout(single, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(single, enter_empty_folder, NULL);
    tcase_add_test(single, test);
    suite_add_tcase(suite, single);
}

static int remove_entry(const char *path, const struct stat *stat, int kind, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

int main(void)
{
    /* A tmpfs, which is what the sandbox's tree behaves like. */
    char scratch[] = "/dev/shm/glovebox-test-XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch)) {
        perror(scratch);
        return EXIT_FAILURE;
    }
    umask(022);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
