#include "host/server/routes.h"

#include "host/server/guest/handlers.h"

/* The last before file metadata and entries in watch events, which a client then refuses by itself. */
const char envd_version[] = "0.5.7";

#define FILESYSTEM(method) ENVD_PORT, "POST", "/filesystem.Filesystem/" method
#define PROCESS(method) ENVD_PORT, "POST", "/process.Process/" method

static int health(struct exchange *exchange, struct sandbox *sandbox)
{
    return exchange_reply(exchange, 204, NULL, NULL, 0);
}

const struct guest_route guest_routes[] = {
    {ENVD_PORT, "GET", "/health", health},
    {ENVD_PORT, "GET", "/files", download_file},
    {ENVD_PORT, "POST", "/files", upload_files},
    {FILESYSTEM("Stat"), filesystem_stat},
    {FILESYSTEM("MakeDir"), filesystem_make_folder},
    {FILESYSTEM("Move"), filesystem_move},
    {FILESYSTEM("Remove"), filesystem_remove},
    {FILESYSTEM("ListDir"), filesystem_list},
    {FILESYSTEM("WatchDir"), watch_stream},
    {FILESYSTEM("CreateWatcher"), watcher_create},
    {FILESYSTEM("GetWatcherEvents"), watcher_events},
    {FILESYSTEM("RemoveWatcher"), watcher_remove},
    {PROCESS("Start"), process_start},
    {PROCESS("Connect"), process_connect},
    {PROCESS("List"), process_list},
    {PROCESS("SendSignal"), process_signal},
    {PROCESS("SendInput"), process_send_input},
    {PROCESS("CloseStdin"), process_close_input},
    {PROCESS("Update"), process_resize},
    {PROCESS("StreamInput"), process_stream_input},
    {INTERPRETER_PORT, "POST", "/execute", execute_cell},
    {INTERPRETER_PORT, "GET", "/contexts", contexts_list},
    {INTERPRETER_PORT, "POST", "/contexts", context_create},
    {INTERPRETER_PORT, "DELETE", "/contexts/{id}", context_remove},
    {INTERPRETER_PORT, "POST", "/contexts/{id}/restart", context_restart},
    {0},
};
