/* What the files of sentry/procfs supply to one another. */
#pragma once

#include "sentry/procfs/entry.h"

/* machine_files.c */
extern const struct entry machine_entries[];

/* policy.c: /proc/glovebox */
extern const struct entry glovebox_entries[];

/* settings.c: /proc/sys */
extern const struct entry settings_entries[];

/* sockets.c: /proc/net */
extern const struct entry socket_entries[];

/* sysfs.c */
extern const struct entry sysfs_entries[];

/* process_folder.c */
extern const struct series process_series;

/* status.c */
generator generate_stat, generate_statm, generate_status, generate_limits, generate_io;

/* What the host says of the task's address space; zeros for a zombie. */
struct space_usage subject_memory_usage(const struct subject *subject);

/* maps.c */
generator generate_maps, generate_smaps, generate_smaps_rollup, generate_cmdline, generate_environ,
    generate_auxv;
