/* Terminals in a snapshot. One that gets back neither its master nor a console is hung up as the restore
 * ends. */
#pragma once

#include "fs/file_record.h"
#include "fs/terminal.h"

extern const struct object_kind terminal_kind, terminal_end_kind;

/* The root. It comes before whatever may name an entry of /dev/pts. */
void terminals_save(struct saver *saver, struct fs *fs);

/* `terminal` may be NULL. */
void save_terminal(struct saver *saver, struct terminal *terminal);

/* The controlling terminal of a process in this session, or NULL. */
struct terminal *restore_controlling_terminal(struct restorer *restorer, int session);

/* A terminal that stood for one outside, or NULL. It now belongs to `console`, as after console_create. */
struct terminal *restore_console(struct restorer *restorer, struct console *console);
