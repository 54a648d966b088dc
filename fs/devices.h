/* The character devices of /dev. */
#pragma once

#include "fs/fs.h"

/* Makes the node of a device that we have, by its usual name: null, zero, full, random, urandom, tty or ptmx.
 */
int fs_create_device(const struct path_request *request, const char *name);
