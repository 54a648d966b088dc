#include "host/python/system.h"

#include "host/text/path.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define SYSTEM_FLAGS (VIEW_PUBLIC_ONLY | VIEW_OPTIONAL)

static const char *const harmless_files[] = {
    "/etc/alternatives", "/etc/fonts",           "/etc/ld.so.cache",      "/etc/matplotlibrc",
    "/etc/mime.types",   "/etc/os-release",      "/etc/protocols",        "/etc/services",
    "/etc/ssl/certs",    "/etc/ssl/openssl.cnf", "/var/cache/fontconfig", "/etc/debian_version",
    "/etc/locale.alias",
};

/* Java's other settings may name a proxy or hold a password. */
static const char *const harmless_patterns[] = {
    "/etc/python3*",
    "/etc/java-*/jvm*.cfg",
    "/etc/java-*/logging.properties",
    "/etc/java-*/security",
};

/* A link to a neighbour, such as lib64 to lib, stays a link. One that leads further is followed. */
static int expose_member(struct view *view, const char *path, unsigned flags)
{
    struct path target = path_link_target(path);
    struct path resolved = path_resolve(path_parent(path).text, target.text);
    if (target.text[0] && (!strchr(target.text, '/') || path_within(resolved.text, "/usr")))
        return view_add_symlink(view, path, target.text, 0);
    return view_expose(view, path, path, flags | VIEW_OPTIONAL);
}

static bool is_library_folder(const char *name)
{
    static const char *const names[] = {"lib", "lib32", "lib64", "libx32", "libexec"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool takes_installs(const char *name)
{
    return !strcmp(name, "bin") || !strcmp(name, "include") || !strcmp(name, "share");
}

static bool is_software(const char *prefix, const char *name)
{
    if (!strcmp(prefix, "/"))
        return !strcmp(name, "bin") || !strcmp(name, "sbin") || is_library_folder(name);
    if (!strcmp(name, "ssl"))
        return path_is_folder(path_format("%s/conda-meta", prefix).text);
    /* In ~/.local, `share` is where every other program keeps its user's data. */
    if (!strcmp(name, "share") && !strcmp(path_name(prefix), ".local"))
        return false;
    return takes_installs(name) || is_library_folder(name) || !strcmp(name, "sbin") ||
           !strcmp(name, "pyvenv.cfg");
}

int prefix_expose(struct view *view, const char *prefix, unsigned flags, struct strings *shown)
{
    DIR *listing = opendir(prefix);
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(listing));) {
        if (!is_software(prefix, entry->d_name))
            continue;
        struct path path = path_resolve(prefix, entry->d_name);
        result =
            expose_member(view, path.text, takes_installs(entry->d_name) ? flags : flags & ~VIEW_WRITABLE);
        if (result == 0 && shown)
            result = strings_add(shown, "%s", path.text);
    }
    closedir(listing);
    return result;
}

static int expose_matches(struct view *view, const char *pattern)
{
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE ? -ENOMEM : 0;
    for (size_t i = 0; i < found.gl_pathc && result == 0; i++)
        result = view_expose(view, found.gl_pathv[i], found.gl_pathv[i], SYSTEM_FLAGS);
    globfree(&found);
    return result;
}

int system_expose(struct view *view)
{
    static const char *const prefixes[] = {"/", "/usr", "/usr/local"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        TRY(prefix_expose(view, prefixes[i], SYSTEM_FLAGS, NULL));
    for (size_t i = 0; i < COUNT_OF(harmless_files); i++)
        TRY(view_expose(view, harmless_files[i], harmless_files[i], SYSTEM_FLAGS));
    for (size_t i = 0; i < COUNT_OF(harmless_patterns); i++)
        TRY(expose_matches(view, harmless_patterns[i]));
    return 0;
}
