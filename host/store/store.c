#include "host/store/store.h"

#include "base/scope.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool is_valid_name(const char *name)
{
    size_t length = strspn(name, ALPHANUMERIC "._-");
    return !name[length] && length < STORE_NAME_BYTES && strspn(name, ALPHANUMERIC);
}

int store_check_name(const char *kind, const char *name, struct problem *problem)
{
    if (is_valid_name(name))
        return 0;
    return FAILURE(problem, -EINVAL,
                   "'%.80s' cannot name a %s: use up to %d letters, digits, dots, dashes and underscores, "
                   "starting with a letter or a digit",
                   name, kind, STORE_NAME_BYTES - 1);
}

int store_find_home(const char *home, struct path *path, struct problem *problem)
{
    const char *state = getenv("XDG_STATE_HOME"), *user = getenv("HOME");
    home = home ? home : getenv(HOME_VARIABLE);
    if (home && home[0])
        *path = home[0] == '/' ? path_format("%s", home) : path_absolute(home);
    else if (state && state[0] == '/')
        *path = path_format("%s/glovebox", state);
    else if (user && user[0] == '/')
        *path = path_format("%s/.local/state/glovebox", user);
    else
        return FAILURE(problem, -ENOTDIR,
                       "there is nowhere to keep state; set " HOME_VARIABLE " to a folder");
    return path->text[0] ? 0 : FAILURE(problem, -ENAMETOOLONG, "the path in " HOME_VARIABLE " is too long");
}

static int open_or_make_home(const char *path)
{
    int home = open_folder(AT_FDCWD, path, 0);
    if (home != -ENOENT)
        return home;
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        struct path part = path_format("%.*s", (int)(end - path), path);
        if (path_exists(part.text))
            continue;
        if (mkdir(part.text, 0700) && errno != EEXIST)
            return -errno;
        AUTO_FD parent = open_folder(AT_FDCWD, path_parent(part.text).text, 0);
        fsync(parent);
    }
    return open_folder(AT_FDCWD, path, 0);
}

static int refuse_stranger(int folder, const char *name, void *context)
{
    static const char *const sections[] = {SANDBOXES_FOLDER, TEMPLATES_FOLDER, TEMPLATE_LOCKS_FOLDER,
                                           BYTECODE_FOLDER};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (!strcmp(name, sections[i]))
            return 0;
    return -ENOTEMPTY;
}

/* A home that holds other things too keeps its mode, since the folders inside it are private. */
static int secure(int folder, const char *path, bool is_home, struct problem *problem)
{
    struct stat status;
    if (fstat(folder, &status) || status.st_uid != geteuid())
        return FAILURE(problem, -EPERM,
                       "%s belongs to another user; set " HOME_VARIABLE " to a folder of your own", path);
    if (!(status.st_mode & 077))
        return 0;
    bool is_ours = !is_home || !each_entry(folder, refuse_stranger, NULL);
    if (is_ours ? fchmod(folder, 0700) : (int)(status.st_mode & 022))
        return FAILURE(problem, -EPERM, "%s is open to other users; chmod 700 it, or change " HOME_VARIABLE,
                       path);
    return 0;
}

int store_open(const char *home, const char *section, struct path *path, struct problem *problem)
{
    struct path top;
    TRY(store_find_home(home, &top, problem));
    AUTO_FD root = open_or_make_home(top.text);
    if (root < 0)
        return FAILURE(problem, -EIO, "cannot keep state in %s: %s", top.text, strerror(-root));
    TRY(secure(root, top.text, true, problem));

    struct path whole = path_format("%s/%s", top.text, section);
    AUTO_FD folder = whole.text[0] ? open_or_make_folder(root, section) : -ENAMETOOLONG;
    if (folder < 0)
        return FAILURE(problem, -EIO, "cannot open %s/%s: %s", top.text, section, strerror(-folder));
    TRY(secure(folder, whole.text, false, problem));
    if (path)
        *path = whole;
    return take_fd(&folder);
}

int store_lock(int folder, const char *name, nanoseconds patience)
{
    AUTO_FD lock =
        TRY((int)host_result(openat(folder, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)));
    nanoseconds deadline = deadline_after(patience);
    /* A wait inside flock could only be cut short by a signal. */
    for (nanoseconds nap = 100 * MICROSECOND; flock(lock, LOCK_EX | LOCK_NB);
         nap = MIN(2 * nap, 5 * MILLISECOND)) {
        if (errno != EWOULDBLOCK)
            return -errno;
        if (monotonic_now() >= deadline)
            return -ETIMEDOUT;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    return take_fd(&lock);
}

void store_unlock(const int *lock)
{
    if (*lock >= 0)
        flock(*lock, LOCK_UN);
    scope_close(lock);
}

int store_read(int folder, const char *name, char **text)
{
    AUTO_FD fd = TRY((int)host_result(openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    size_t size;
    return read_whole(fd, text, &size);
}

static int add_name(int folder, const char *name, void *names)
{
    return is_valid_name(name) ? strings_add(names, "%s", name) : 0;
}

int store_list(int folder, struct strings *names)
{
    TRY(each_entry(folder, add_name, names));
    strings_sort(names);
    return 0;
}
