/* The parts of the host's own installation that every guest sees. */
#pragma once

#include "host/broker/view.h"
#include "host/text/strings.h"

/* The programs and libraries under /usr, and a few harmless files from /etc. */
int system_expose(struct view *view);

/* Of `prefix`, only the folders that hold installed software. Those that installers add to get `flags`, and
 * the rest get it without VIEW_WRITABLE. What is added goes to `shown`, which may be NULL. */
int prefix_expose(struct view *view, const char *prefix, unsigned flags, struct strings *shown);
