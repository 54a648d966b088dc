#include "host/bytecode/cache.h"

#include "base/scope.h"
#include "host/library/broker/protocol.h"
#include "host/store/entries.h"
#include "host/store/store.h"
#include "host/text/orphan.h"
#include "host/text/programs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MODE_VARIABLE "GLOVEBOX_BYTECODE"

/* Fewer are read for a traceback, and compile in no time. */
enum { SOURCES_TO_BUILD = 16 };

enum { SECONDS_PER_DAY = 24 * 60 * 60 };

enum mode { MODE_AUTO, MODE_MANUAL, MODE_OFF, MODE_UNKNOWN };

static enum mode chosen_mode(void)
{
    static const char *const names[] = {"auto", "manual", "off"};
    const char *name = getenv(MODE_VARIABLE);
    enum mode mode = MODE_AUTO;
    while (name && name[0] && mode < MODE_UNKNOWN && strcmp(name, names[mode]) != 0)
        mode++;
    return mode;
}

static struct digest spelt(uint64_t number)
{
    struct digest digest;
    (void)snprintf(digest.text, sizeof digest.text, "%016" PRIx64, number);
    return digest;
}

/* A venv's names for its interpreter share one cache. */
struct digest bytecode_name(const struct python *python)
{
    const char *prefix = python->prefix.text, *program = python->base_program.text;
    return spelt(XXH3_64bits_withSeed(prefix, strlen(prefix), XXH3_64bits(program, strlen(program))));
}

struct digest bytecode_stamp(const struct python *python)
{
    CLEANUP(strings_free) struct strings paths = {0};
    if (python_module_folders(python, &paths) < 0 || strings_add(&paths, "%s", python->base_program.text) < 0)
        return spelt(0);
    uint64_t stamp = 0;
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status = {0};
        stat(paths.items[i], &status);
        stamp = XXH3_64bits_withSeed(&status.st_ctim, sizeof status.st_ctim, stamp);
    }
    return spelt(stamp);
}

struct digest bytecode_stamp_of_failure(struct digest stamp)
{
    return spelt(XXH3_64bits_withSeed(stamp.text, sizeof stamp.text, (uint64_t)time(NULL) / SECONDS_PER_DAY));
}

bool bytecode_is_current(int cache, const struct python *python)
{
    AUTO_FREE char *found = NULL;
    struct digest stamp = bytecode_stamp(python);
    return store_read(cache, BYTECODE_STAMP_FILE, &found) >= 0 &&
           (!strcmp(found, stamp.text) || !strcmp(found, bytecode_stamp_of_failure(stamp).text));
}

/* Guests run what is in it, so it has to be the user's own. */
static int open_cache(const struct python *python)
{
    struct path home;
    TRY(store_find_home(NULL, &home, &(struct problem){0}));
    struct path path = path_format("%s/" BYTECODE_FOLDER "/%s", home.text, bytecode_name(python).text);
    AUTO_FD cache = TRY(open_folder(AT_FDCWD, path.text, O_NOFOLLOW));
    struct stat status;
    return fstat(cache, &status) || status.st_uid != geteuid() || status.st_mode & 077 ? -EPERM
                                                                                       : take_fd(&cache);
}

int bytecode_show(const struct python *python, struct view *view, struct problem *problem)
{
    enum mode mode = chosen_mode();
    if (mode == MODE_UNKNOWN)
        return PROBLEM(problem, MODE_VARIABLE " is '%.80s'; it takes auto, manual or off",
                       getenv(MODE_VARIABLE));
    int cache = mode == MODE_OFF ? -1 : open_cache(python);
    if (cache >= 0)
        view_add_bytecode(view, cache);
    return 0;
}

/* A build's own sandbox reads more sources than any, and must not start another. */
static bool build_is_running(const char *home)
{
    AUTO_FD section = open_folder(AT_FDCWD, path_format("%s/" BYTECODE_FOLDER, home).text, 0);
    AUTO_LOCK lock = section < 0 ? section : store_lock(section, BYTECODE_LOCK_FILE, 0);
    return lock == -ETIMEDOUT;
}

void bytecode_catch_up(const char *python, const struct view *view)
{
    struct python found;
    struct path home;
    struct problem ignored = {0};
    if (view_uncompiled_sources(view) < SOURCES_TO_BUILD || chosen_mode() != MODE_AUTO ||
        python_find(&found, python, &ignored) < 0 || store_find_home(NULL, &home, &ignored) < 0)
        return;
    AUTO_FD cache = open_cache(&found);
    const char *arguments[] = {BROKER_NAME, BYTECODE_SWITCH, python, home.text, NULL};
    if ((cache < 0 || !bytecode_is_current(cache, &found)) && !build_is_running(home.text))
        orphan_start(own_program(BROKER_NAME).text, arguments, NULL, 0);
}
