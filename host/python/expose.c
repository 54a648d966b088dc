/* Shows an installation to the guest, as one that the guest may install packages into. */
#include "base/config.h"
#include "host/python/python.h"
#include "host/python/system.h"

#include <string.h>

enum { MAX_LINKS = 40 };

static unsigned flags_for(const char *path)
{
    return path_within(path, "/usr") ? VIEW_PUBLIC_ONLY : 0;
}

static bool is_system(const char *prefix)
{
    return !strcmp(prefix, "/usr") || !strcmp(prefix, "/");
}

static int expose_base(const struct python *python, struct view *view, struct strings *shown)
{
    const char *base = python->base.text, *program = python->base_program.text;
    if (python->venv && !is_system(base))
        TRY(prefix_expose(view, base, flags_for(base), shown));
    if (strcmp(path_name(path_parent(program).text), "bin") != 0)
        TRY(view_expose(view, program, program, flags_for(program)));
    struct path marker = path_format("%s/%s/EXTERNALLY-MANAGED", base, python->library);
    return path_exists(marker.text) ? view_hide(view, path_real(marker.text).text) : 0;
}

static int expose_writable(struct view *view, const char *folder)
{
    if (!path_is_folder(folder))
        return view_add_folder(view, folder, VIEW_WRITABLE);
    return view_expose(view, folder, folder, flags_for(folder) | VIEW_WRITABLE | VIEW_OPTIONAL);
}

static int expose_prefix(const struct python *python, struct view *view, struct strings *shown)
{
    const char *prefix = is_system(python->prefix.text) ? "/usr/local" : python->prefix.text;
    TRY(view_add_folder(view, prefix, VIEW_WRITABLE));
    TRY(prefix_expose(view, prefix, flags_for(prefix) | VIEW_WRITABLE, shown));
    if (is_system(python->prefix.text))
        TRY(expose_writable(view, "/usr/local/lib"));

    CLEANUP(strings_free) struct strings folders = {0};
    TRY(python_package_folders(python, &folders));
    for (size_t i = 0; i < folders.count; i++)
        TRY(expose_writable(view, folders.items[i]));
    return 0;
}

/* The shortest part of `path` that is a link; empty if there is none. */
static struct path first_link(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        struct path part = path_format("%.*s", (int)(end - path), path);
        if (path_link_target(part.text).text[0])
            return part;
    }
    return (struct path){""};
}

/* A venv may reach its base through links in folders that are not shown, such as ~/.local/bin. */
static int mirror_links(const struct python *python, struct view *view, struct path path,
                        struct strings *shown)
{
    for (int count = 0; count < MAX_LINKS; count++) {
        struct path link = first_link(path.text);
        if (!link.text[0] || path_within(GUEST_HOME, link.text))
            break;
        struct path target = path_link_target(link.text);
        if (!path_within(link.text, python->prefix.text) && !path_within(link.text, "/usr/bin")) {
            TRY(view_add_symlink(view, link.text, target.text, 0));
            TRY(strings_add(shown, "%s", link.text));
        }
        struct path followed = path_resolve(path_parent(link.text).text, target.text);
        path = path_resolve(followed.text, path_within(path.text, link.text));
    }
    return 0;
}

/* For the shell: in single quotes. */
static struct path quoted(const char *text)
{
    struct path result = {"'"};
    char *end = result.text + 1;
    for (; *text && end + sizeof "'\\'''" < result.text + sizeof result.text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    memcpy(end, "'", sizeof "'");
    return result;
}

static int add_script(struct view *view, const char *name, const char *command)
{
    struct path text = path_format("#!/bin/sh\nexec %s \"$@\"\n", command);
    return view_add_file(view, path_resolve(COMMANDS_FOLDER, name).text, text.text, strlen(text.text), 0755,
                         0);
}

static int add_python_command(const struct python *python, struct view *view, const char *name)
{
    struct path own = path_resolve(path_parent(python->program.text).text, name);
    bool right =
        python->venv ? path_exists(own.text) : !strcmp(path_real(own.text).text, python->base_program.text);
    if (right)
        return 0;
    /* A link from outside a venv would start the base instead. */
    if (python->venv)
        return add_script(view, name, quoted(python->program.text).text);
    return view_add_symlink(view, path_resolve(COMMANDS_FOLDER, name).text, python->program.text, 0);
}

static int add_commands(const struct python *python, struct view *view)
{
    TRY(add_python_command(python, view, "python"));
    TRY(add_python_command(python, view, "python3"));

    /* uv makes venvs with no pip in them, and the base's can stand in. */
    struct path own_pip =
        path_format("%s/lib/%s/site-packages/pip", python->prefix.text, path_name(python->library));
    struct path program = quoted(python->program.text);
    struct path pip =
        python->venv && !python->base_packages && !path_exists(own_pip.text)
            ? path_format("%s -m pip --python %s", quoted(python->base_program.text).text, program.text)
            : path_format("%s -m pip", program.text);
    TRY(add_script(view, "pip", pip.text));
    return add_script(view, "pip3", pip.text);
}

int python_expose(const struct python *python, struct view *view, struct strings *shown)
{
    TRY(expose_prefix(python, view, shown));
    TRY(expose_base(python, view, shown));
    if (python->venv) {
        TRY(mirror_links(python, view, python->program, shown));
        TRY(mirror_links(python, view, python->home, shown));
    }
    return add_commands(python, view);
}
