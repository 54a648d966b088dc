/* Works out an installation's layout, by the landmarks that Python itself looks for. */
#include "host/python/command.h"
#include "host/python/python.h"

#include <elf.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

static struct path grandparent(const char *path)
{
    return path_resolve(path, "../..");
}

/* Such as "python3.12" for "3.12.1". */
static struct path versioned_name(const char *version)
{
    size_t major = strcspn(version, ".");
    size_t length = version[major] ? major + 1 + strspn(version + major + 1, "0123456789") : major;
    return path_format("python%.*s", (int)length, version);
}

/* `name` becomes the versioned name of the interpreter, if the file gives one. */
static bool read_venv(struct python *python, const char *folder, struct path *name)
{
    char text[4 * PATH_MAX];
    if (!path_read_text(path_format("%s/pyvenv.cfg", folder).text, text, sizeof text))
        return false;
    python->base_packages = false;
    char *rest = text;
    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *key = trim(strsep(&value, "="));
        value = value ? trim(value) : NULL;
        if (value && !strcasecmp(key, "home"))
            python->home = path_resolve(folder, value);
        else if (value && !strcasecmp(key, "include-system-site-packages"))
            python->base_packages = !strcasecmp(value, "true");
        else if (value && (!strcasecmp(key, "version") || !strcasecmp(key, "version_info")))
            *name = versioned_name(value);
    }
    return true;
}

static bool try_library(struct python *python, const char *name)
{
    static const char *const folders[] = {"lib", "lib64"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = (size_t)snprintf(python->library, sizeof python->library, "%s/%s", folders[i], name);
        if (length < sizeof python->library &&
            path_exists(path_format("%s/%s/os.py", python->base.text, python->library).text))
            return true;
    }
    return false;
}

static bool find_library(struct python *python, const char *hint)
{
    if (try_library(python, path_name(python->base_program.text)) || (hint[0] && try_library(python, hint)))
        return true;
    /* Every program in /usr/bin has a standard library beside it. */
    if (!strcasestr(path_name(python->base_program.text), "py"))
        return false;
    glob_t found = {0};
    glob(path_format("%s/lib*/py*/os.py", python->base.text).text, 0, NULL, &found);
    bool known = found.gl_pathc &&
                 try_library(python, path_name(path_parent(found.gl_pathv[found.gl_pathc - 1]).text));
    globfree(&found);
    return known;
}

/* A venv made with --copies has no link to follow. */
static struct path program_in_home(const struct python *python, const char *hint)
{
    const char *names[] = {hint, "python3", "python"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct path program = path_format("%s/%s", python->home.text, names[i]);
        if (path_is_program(program.text))
            return path_real(program.text);
    }
    return python->base_program;
}

static int check_format(const char *program, struct problem *problem)
{
    char start[sizeof ELFMAG];
    if (path_read_text(program, start, sizeof start) && !strcmp(start, ELFMAG))
        return 0;
    return problem_with_status(problem, STATUS_NOT_EXECUTABLE,
                               "%s is %s, not an interpreter; give --python the path in sys.executable",
                               program, starts_with(start, "#!") ? "a script" : "no readable ELF program");
}

static int locate(const char *name, struct path *program, struct problem *problem)
{
    struct path inside = path_format("%s/bin/python3", name);
    if (strchr(name, '/') ? path_is_folder(name) : path_is_program(inside.text))
        name = inside.text;
    TRY(command_locate(name, program, problem));
    TRY(check_format(program->text, problem));

    /* The last link stays, since it is what places a venv's interpreter in the venv. */
    const char *last = path_name(program->text);
    struct path folder = path_real(path_format("%.*s", (int)(last - program->text), program->text).text);
    *program = path_resolve(folder.text, last);
    return 0;
}

int python_find(struct python *python, const char *name, struct problem *problem)
{
    struct path hint = {""};
    *python = (struct python){.base_packages = true};
    TRY(locate(name, &python->program, problem));
    python->prefix = grandparent(python->program.text);
    python->venv = read_venv(python, python->prefix.text, &hint);

    python->base_program = path_real(python->program.text);
    if (python->venv && path_within(python->base_program.text, python->prefix.text))
        python->base_program = program_in_home(python, hint.text);
    python->base = grandparent(python->base_program.text);
    if (!find_library(python, hint.text))
        return problem_with_status(problem, STATUS_NOT_EXECUTABLE,
                                   "%s is not a Python interpreter: it has no standard library in %s",
                                   python->program.text, python->base.text);
    if (!python->venv) {
        python->prefix = python->base;
        /* The caller's spelling is kept if it is one of the installation's own names. */
        if (!path_within(python->program.text, path_parent(python->base_program.text).text))
            python->program = python->base_program;
    }
    return 0;
}
