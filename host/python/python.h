/* Finds a Python installation and shows it to the guest. Everything is learnt from files: running the
 * interpreter would cost more than the whole sandbox, and would run its start-up hooks outside it. */
#pragma once

#include "host/broker/view.h"
#include "host/text/path.h"
#include "host/text/problem.h"
#include "host/text/strings.h"

/* Holds `python`, `python3` and `pip` where the installation's own would not do. First on the guest's PATH.
 */
#define COMMANDS_FOLDER "/opt/glovebox/bin"

/* Paths are the same on the host and in the guest. */
struct python {
    struct path program;      /* what to run; in a venv, the venv's own link or copy */
    struct path prefix;       /* where packages are installed: the venv, or else `base` */
    struct path base;         /* the installation that has the standard library */
    struct path base_program; /* with links followed */
    struct path home;         /* a venv's own spelling of the base's program folder */
    char library[64];         /* such as "lib/python3.12" */
    bool venv;
    bool base_packages; /* the base's packages can be imported */
};

/* `name` is a command, a program's path, or an installation's folder. */
int python_find(struct python *python, const char *name, struct problem *problem);

/* Adds it to a view that has the system's folders already. The guest paths that were added, each with all
 * that lies beneath it, go to `shown`. */
int python_expose(const struct python *python, struct view *view, struct strings *shown);

/* Lists the folders into which packages are installed. They need not exist. */
int python_package_folders(const struct python *python, struct strings *folders);

/* Lists those, the base's if they can be imported, and the standard library's. */
int python_module_folders(const struct python *python, struct strings *folders);

/* Lists the folders outside the installation to which its editable installs point. */
int python_editable_projects(const struct python *python, struct strings *projects);
