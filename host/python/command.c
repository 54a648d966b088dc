#include "host/python/command.h"

#include "host/text/strings.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROOT_ASSIGNMENT "PYENV_ROOT=\""
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* pyenv's root if `program` is one of its shims, else empty. */
static struct path shim_root(const char *program)
{
    char text[PATH_MAX];
    const char *root = NULL;
    if (path_read_text(program, text, sizeof text) && starts_with(text, "#!"))
        root = strstr(text, ROOT_ASSIGNMENT);
    root = root ? root + strlen(ROOT_ASSIGNMENT) : "";
    return path_format("%.*s", (int)strcspn(root, "\""), root);
}

static bool search_path(const char *command, bool skip_shims, struct path *program)
{
    const char *next = getenv("PATH");
    for (next = next ? next : "/usr/local/bin:/usr/bin:/bin";; next++) {
        int length = (int)strcspn(next, ":");
        *program = path_format("%.*s%s/%s", length, next, length ? "" : ".", command);
        if (path_is_program(program->text) && !(skip_shims && shim_root(program->text).text[0]))
            return true;
        next += length;
        if (!*next)
            return false;
    }
}

/* Gives the first word of each line that is no comment, joined by colons as in PYENV_VERSION. */
static bool read_version_file(const char *path, struct path *versions)
{
    char text[PATH_MAX - 1];
    if (!path_read_text(path, text, sizeof text))
        return false;
    char *end = versions->text;
    char *rest = text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (char *line; (line = strsep(&rest, "\n"));) {
        line = trim(line);
        if (line[0] && line[0] != '#') {
            end = mempcpy(end, line, strcspn(line, " \t"));
            *end++ = ':';
        }
    }
    *end = '\0';
    return true;
}

static struct path selected_versions(const char *root)
{
    const char *variable = getenv("PYENV_VERSION");
    if (variable && variable[0])
        return path_format("%s", variable);

    const char *start = getenv("PYENV_DIR");
    struct path versions = {""};
    for (struct path folder = path_absolute(start ? start : ".");; folder = path_parent(folder.text)) {
        if (read_version_file(path_format("%s/.python-version", folder.text).text, &versions))
            return versions;
        if (strlen(folder.text) <= 1)
            break;
    }
    read_version_file(path_format("%s/version", root).text, &versions);
    return versions;
}

/* The installation that `version` names, or the latest release that it is a prefix of. Empty if none. A
 * project's version file is not trusted to lead out of pyenv's folder. */
static struct path installed_version(const char *root, const char *version)
{
    struct path best = {""};
    struct path versions = path_format("%s/versions", root);
    struct path exact = path_resolve(versions.text, version);
    const char *name = path_within(exact.text, versions.text);
    if (!name || !name[0])
        return best;
    if (path_is_folder(exact.text))
        return exact;

    glob_t found = {0};
    glob(path_format("%s.*", exact.text).text, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *candidate = found.gl_pathv[i], *rest = candidate + strlen(exact.text);
        if (!rest[strspn(rest, "0123456789.")] && strverscmp(candidate, best.text) > 0)
            best = path_format("%s", candidate);
    }
    globfree(&found);
    return best;
}

static int see_through_shim(const char *root, const char *command, struct path *program,
                            struct problem *problem)
{
    struct path versions = selected_versions(root);
    const char *missing = NULL;
    char *rest = versions.text;
    for (const char *version; (version = strsep(&rest, ":"));) {
        if (!strcmp(version, "system") && search_path(command, true, program))
            return 0;
        if (!version[0] || !strcmp(version, "system"))
            continue;
        struct path folder = installed_version(root, version);
        if (!folder.text[0] && starts_with(version, "python-"))
            folder = installed_version(root, version + strlen("python-"));
        *program = path_format("%s/bin/%s", folder.text, command);
        if (!folder.text[0])
            missing = version;
        else if (path_is_program(program->text))
            return 0;
    }
    if (missing)
        return problem_with_status(problem, STATUS_NOT_FOUND,
                                   "pyenv's version %s is not installed; install it, or use --python",
                                   missing);
    if (search_path(command, true, program))
        return 0;
    return problem_with_status(problem, STATUS_NOT_FOUND,
                               "pyenv's selected version has no %s; name an interpreter with --python",
                               command);
}

int command_locate(const char *command, struct path *program, struct problem *problem)
{
    if (strchr(command, '/'))
        *program = path_format("%s", command);
    else if (!search_path(command, false, program))
        return problem_with_status(problem, STATUS_NOT_FOUND,
                                   "cannot find %s on PATH; name an interpreter with --python", command);

    if (access(program->text, X_OK))
        return problem_with_status(
            problem, errno == ENOENT || errno == ENOTDIR ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE,
            "cannot run the interpreter %s: %s", command, strerror(errno));
    struct path root = shim_root(program->text);
    return root.text[0] ? see_through_shim(root.text, path_name(command), program, problem) : 0;
}
