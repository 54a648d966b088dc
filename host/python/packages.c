/* Where an interpreter's installed packages lie, and which of them point elsewhere. */
#include "host/python/python.h"

#include <dirent.h>
#include <string.h>

#define DEBIAN_PACKAGES "/usr/lib/python3/dist-packages"

static bool is_debians(const char *prefix)
{
    return !strcmp(prefix, "/usr") && path_exists(DEBIAN_PACKAGES);
}

static int add_package_folders(const struct python *python, const char *prefix, struct strings *folders)
{
    const char *name = path_name(python->library);
    if (is_debians(prefix))
        return strings_add(folders, "/usr/local/lib/%s/dist-packages", name);
    TRY(strings_add(folders, "%s/lib/%s/site-packages", prefix, name));
    struct path wide = path_format("%s/lib64", prefix);
    if (starts_with(python->library, "lib64") && !path_link_target(wide.text).text[0])
        TRY(strings_add(folders, "%s/%s/site-packages", wide.text, name));
    return 0;
}

int python_package_folders(const struct python *python, struct strings *folders)
{
    return add_package_folders(python, python->prefix.text, folders);
}

int python_module_folders(const struct python *python, struct strings *folders)
{
    TRY(python_package_folders(python, folders));
    if (python->venv && python->base_packages)
        TRY(add_package_folders(python, python->base.text, folders));
    if (python->base_packages && is_debians(python->base.text))
        TRY(strings_add(folders, DEBIAN_PACKAGES));
    return strings_add(folders, "%s/%s", python->base.text, python->library);
}

static int add_project(const struct python *python, const char *path, struct strings *projects)
{
    if (path[0] != '/' || path_within(path, "/usr") || !path_exists(path))
        return 0;
    const char *prefixes[] = {python->prefix.text, python->base.text};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *rest = path_within(path, prefixes[i]);
        if (rest && (starts_with(rest, "lib") || starts_with(rest, "share/")))
            return 0;
    }
    for (size_t i = 0; i < projects->count; i++)
        if (path_within(path, projects->items[i]))
            return 0;
    return strings_add(projects, "%s", path_resolve("/", path).text);
}

/* A .pth file has a folder on each line. */
static int scan_path_file(const struct python *python, char *text, struct strings *projects)
{
    for (char *line; (line = strsep(&text, "\n"));)
        TRY(add_project(python, trim(line), projects));
    return 0;
}

/* The finder that setuptools writes has a line like MAPPING = {'name': '/path/to/name'}. */
static int scan_finder(const struct python *python, char *text, struct strings *projects)
{
    char *mapping = strstr(text, "\nMAPPING");
    if (!mapping)
        return 0;
    mapping++;
    char *line = strsep(&mapping, "\n");
    for (char *piece; (piece = strsep(&line, "'"));) {
        bool module = !path_exists(piece);
        TRY(add_project(python, path_format("%s%s", piece, module ? ".py" : "").text, projects));
    }
    return 0;
}

static int scan_file(const struct python *python, const char *folder, const char *name,
                     struct strings *projects)
{
    char text[4 * PATH_MAX];
    bool finder = starts_with(name, "__editable__") && ends_with(name, "_finder.py");
    if ((!finder && !ends_with(name, ".pth")) ||
        !path_read_text(path_format("%s/%s", folder, name).text, text, sizeof text))
        return 0;
    return finder ? scan_finder(python, text, projects) : scan_path_file(python, text, projects);
}

static int scan_folder(const struct python *python, const char *folder, struct strings *projects)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(listing));)
        result = scan_file(python, folder, entry->d_name, projects);
    closedir(listing);
    return result;
}

int python_editable_projects(const struct python *python, struct strings *projects)
{
    CLEANUP(strings_free) struct strings folders = {0};
    TRY(python_package_folders(python, &folders));
    if (python->venv && python->base_packages)
        TRY(add_package_folders(python, python->base.text, &folders));
    for (size_t i = 0; i < folders.count; i++)
        TRY(scan_folder(python, folders.items[i], projects));
    return 0;
}
