/* A build is a folder in its template's, named by its key, with a snapshot and a manifest. */
#pragma once

#include "host/template/key.h"
#include "host/template/recipe.h"
#include "host/template/template.h"

#define SNAPSHOT_FILE "snapshot"
#define MANIFEST_FILE "manifest"

/* Makes it in a sandbox of its own, and puts it in place of any that has its key. The caller holds the
 * template's lock. Of the request, only the platform and the memory count. */
int build_make(const struct recipe *recipe, const struct key *key, const struct request *request,
               const struct template_progress *progress, struct problem *problem);

/* The names of a template's builds. */
int builds_list(int folder, struct strings *names);

/* Notes that a build is in use, so that others are dropped before it. */
void build_touch(int build);
