/* The view: all that a sandbox may see of the host's files, and the service that answers for it.
 *
 * A guest path is absolute, with no "." or ".." in it. Missing parents are made up, and show nothing else.
 * Entries nest, in any order: the deepest one decides, and a later entry at the same path replaces the
 * earlier. An entry that has others beneath it is a folder, whatever the host has there. The guest sees
 * everything as root's and cannot change it, unless it is VIEW_WRITABLE.
 *
 * Functions give 0 or a negative errno: -EINVAL for a bad guest path, and -ENOTDIR when one entry would
 * lie beneath another that is not a folder. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

struct view;

enum view_flags {
    VIEW_PUBLIC_ONLY = 1, /* only what everyone on the host may read */
    VIEW_WRITABLE = 2,    /* the guest owns it, and its changes stay in the sandbox's memory */
    VIEW_OPTIONAL = 4,    /* if the host path cannot be exposed, succeed and add nothing */
    VIEW_ON_DEMAND = 8,   /* a file is opened only once the guest asks for it */
};

/* NULL when memory is short. */
struct view *view_create(void);
void view_destroy(struct view *view); /* accepts NULL */

/* Exposes a folder or a regular file. Links in `host_path` itself are followed, now; links beneath it are
 * shown as links, and resolve in the guest's tree. -EPERM for procfs, sysfs and their like, -ENODEV for a
 * device, FIFO or socket, and otherwise the error of opening it. */
int view_expose(struct view *view, const char *host_path, const char *guest_path, unsigned flags);

/* Leaves a name, and all that the host has beneath it, out of an exposed folder. */
int view_hide(struct view *view, const char *guest_path);

/* Made-up entries. `flags` is 0 or VIEW_WRITABLE. A made-up folder shows nothing of the host. */
int view_add_folder(struct view *view, const char *guest_path, unsigned flags);
int view_add_symlink(struct view *view, const char *guest_path, const char *target, unsigned flags);
int view_add_file(struct view *view, const char *guest_path, const void *data, size_t size, mode_t mode,
                  unsigned flags);

/* Says that the command will list this folder, so that the sentry can fetch it while it has nothing else to
 * do. */
int view_foresee(struct view *view, const char *guest_path);

/* Takes over a folder of compiled modules. Each of its subfolders stands in for the __pycache__ of one
 * exposed folder, and is named by the 64-bit FNV-1a of that folder's guest path, in 16 hex digits. */
void view_add_bytecode(struct view *view, int folder);

/* How many Python sources the guest has opened for which the host has no __pycache__ of its own. */
size_t view_uncompiled_sources(const struct view *view);

/* Call when CHANNEL_FILES is readable: answers one request, and never waits for the sentry. -EPIPE once
 * the sentry has closed the channel or stopped reading it. */
int view_serve(struct view *view, int channel);

/* The core on which the sentry says that it waited for the last answer, or -1. */
int view_asker_core(const struct view *view);
