#pragma once

#include "host/library/glovebox.h"
#include "host/text/json.h"

/* E2B's EntryInfo for what is at the absolute `path`. NULL when memory is short. */
cJSON *describe_entry(const glovebox_entry *entry, const char *path);
