/* What E2B's clients ask of one sandbox. There is no thread here but the requests' own, and all that must
 * outlast a restart is in the sandbox. docs/e2b.md describes the behaviour. */
#pragma once

#include "host/server/exchange.h"
#include "host/server/sandbox.h"

typedef int guest_handler(struct exchange *exchange, struct sandbox *sandbox);

guest_handler download_file, upload_files;

guest_handler filesystem_stat, filesystem_make_folder, filesystem_move, filesystem_remove, filesystem_list;
guest_handler watch_stream, watcher_create, watcher_events, watcher_remove;

guest_handler process_start, process_connect, process_list, process_signal;
guest_handler process_send_input, process_stream_input, process_close_input, process_resize;

guest_handler execute_cell, contexts_list, context_create, context_restart, context_remove;
