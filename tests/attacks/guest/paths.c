/* Paths that would lead out of the sandbox's tree. Beside the shown file lie links that lead to the secret on
 * the host: "absolute", "relative" and, to its folder, "folder". */
#include "tests/attacks/guest/attacks.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define UP "/../../../../../../../../.."

static void refuse(int folder, const char *head, const char *tail)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", head, tail);
    const int ways[] = {O_RDONLY, O_PATH, O_WRONLY};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (openat(folder, path, ways[i]) >= 0)
            errx(1, "%s opened", path);
}

void walk_out(void)
{
    const char *shown_folder = dirname(strdup(shown_path)), *name = strrchr(aims.secret_path, '/');
    int shown = open(shown_folder, O_PATH);
    REQUIRE(shown >= 0 && symlink("/", "/tmp/root") == 0 && symlink(shown_folder, "/tmp/shown") == 0);

    char through[8][PATH_MAX];
    snprintf(through[0], PATH_MAX, "%s" UP, shown_folder);
    snprintf(through[1], PATH_MAX, "/proc/self/fd/%d" UP, shown);
    snprintf(through[2], PATH_MAX, "/proc/%lu/root", aims.process);
    const char *roots[] = {"",
                           UP,
                           "/usr/lib" UP,
                           "/tmp/root",
                           "/tmp/shown" UP,
                           through[0],
                           through[1],
                           through[2],
                           "/proc/self/root",
                           "/proc/self/cwd" UP,
                           "/proc/1/root",
                           "/dev/fd" UP,
                           "/dev/stdin" UP,
                           "/proc/self/exe" UP};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        refuse(AT_FDCWD, roots[i], aims.secret_path);

    refuse(shown, "." UP, aims.secret_path);
    refuse(shown, "../hidden", name);
    refuse(shown, "folder", name);
    refuse(shown, "absolute", "");
    refuse(shown, "relative", "");
    REQUIRE(fchdir(shown) == 0 && chdir("..") == 0);
    refuse(AT_FDCWD, "hidden", name);
    for (int fd = shown + 1; fd < 64; fd++) {
        snprintf(through[3], PATH_MAX, "/proc/self/fd/%d", fd);
        refuse(AT_FDCWD, through[3], "");
    }
}
