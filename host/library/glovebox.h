/* libglovebox runs untrusted Python, or any program, on a kernel of its own. docs/library.md is the guide.
 *
 * A function that can fail gives a negative enum glovebox_code, and describes the failure in `error` unless
 * that is NULL. JSON comes as UTF-8 that the caller releases with glovebox_free; objects may gain keys.
 * Times are in seconds, and GLOVEBOX_NO_LIMIT is none.
 *
 * Any thread may call any function, but two must not use one handle at once. The library has no threads,
 * global state or signal handlers, and nothing ends with the thread that started it. */
#ifndef GLOVEBOX_H
#define GLOVEBOX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum glovebox_code {
    GLOVEBOX_OK = 0,
    GLOVEBOX_FAILED = -1,    /* none of those below */
    GLOVEBOX_INVALID = -2,   /* a bad name, option or argument */
    GLOVEBOX_NOT_FOUND = -3, /* no such sandbox, checkpoint, template, command or file */
    GLOVEBOX_EXISTS = -4,    /* the name is taken */
    GLOVEBOX_BUSY = -5,      /* in use by another, or too many at once; it may work later */
    GLOVEBOX_DAMAGED = -6,   /* what is stored does not pass its checks */
    GLOVEBOX_PAUSED = -7,    /* the sandbox went to sleep meanwhile; the next use wakes it */
};

typedef struct glovebox_error {
    int code;           /* enum glovebox_code */
    int number;         /* the errno of a failed operation on a file, and otherwise 0 */
    char message[2040]; /* one line of UTF-8 that is safe to show on a terminal */
} glovebox_error;

#define GLOVEBOX_NO_LIMIT (-1.0)

const char *glovebox_version(void);
void glovebox_free(void *text);

/* Options */

typedef struct glovebox_options glovebox_options;

/* NULL when memory is short. Functions copy what they need, and take NULL for no options. */
glovebox_options *glovebox_options_new(void);
void glovebox_options_free(glovebox_options *options);

/* As on the command line, without the dashes: ("memory", "512M"), or ("summary", NULL) for a switch. The
 * library has these too. For a command in a lasting sandbox:
 *
 *   keep                 it runs on when its handle is freed or its caller dies
 *   label TEXT           by which to attach later; no two running commands have the same
 *   pty ROWSxCOLUMNS     its three streams are a terminal
 *
 * For glovebox_sandbox_create:
 *
 *   metadata KEY=VALUE   kept for the listing; it may be repeated
 *   policy-json JSON     the network's rules
 *   ceiling-json JSON    rules that the sandbox's may never exceed */
int glovebox_options_set(glovebox_options *options, const char *name, const char *value,
                         glovebox_error *error);

/* Sets the option at words[0], written "--name=VALUE" or "--name" "VALUE". `words` ends with NULL. `*used`
 * is how many it took, even after a failure. */
int glovebox_options_parse(glovebox_options *options, const char *const *words, size_t *used,
                           glovebox_error *error);

/* While a function that was given the options waits for long, as when it builds a template, it calls `say`
 * with lines for the user. */
void glovebox_options_on_progress(glovebox_options *options, void (*say)(void *context, const char *line),
                                  void *context);

/* The rules that the options "allow" and "policy" come to, as for "policy-json". */
int glovebox_options_policy(const glovebox_options *options, char **json, glovebox_error *error);

/* Fails if the template, a mount or the policy that the options name is not there, or the last is not valid.
 * It builds and starts nothing. A missing template gives GLOVEBOX_NOT_FOUND. */
int glovebox_options_check(const glovebox_options *options, glovebox_error *error);

/* [{"name", "value", "help", "repeats", "path", "one_shot", "create", "command"}]; the last three say where
 * each applies. NULL when memory is short. */
char *glovebox_describe_options(void);

/* Commands. One runs in the lasting sandbox that the option "sandbox" names, or else in one of its own. */

enum glovebox_kind {
    GLOVEBOX_PROGRAM, /* arguments[0] is a program in the guest */
    GLOVEBOX_SCRIPT,  /* arguments[0] is a Python script on the host, or "-" for standard input */
    GLOVEBOX_PYTHON,  /* the arguments are the interpreter's own, such as "-m", "pip" */
    GLOVEBOX_SOURCE,  /* arguments[0] is Python source: main.py, or as with -c in a lasting sandbox */
};

typedef struct glovebox_command glovebox_command;

/* `arguments` ends with NULL. It waits for a sleeping sandbox to wake, and not for the command to start: a
 * program that cannot be run ends with the status 126 or 127. */
int glovebox_command_start(const glovebox_options *options, int kind, const char *const *arguments,
                           glovebox_command **command, glovebox_error *error);

/* Takes up a kept command, by its label if that is not NULL and else by its id. Its latest output comes
 * first. GLOVEBOX_BUSY if another handle has it, unless `take` is not 0. */
int glovebox_command_attach(const char *sandbox, uint64_t id, const char *label, int take,
                            glovebox_command **command, glovebox_error *error);

/* Keeps a command that has started, and lets go of it with no output lost: GLOVEBOX_DETACHED follows. */
int glovebox_command_detach(glovebox_command *command, glovebox_error *error);

/* Kills the command, unless it is kept. It leaves no descriptor and no process of ours. Accepts NULL. */
void glovebox_command_free(glovebox_command *command);

/* For a forked child, which may do nothing else with its parent's handle: a command in a sandbox of its own
 * will end with the parent, though the child lives on. */
void glovebox_command_disown(glovebox_command *command);

enum glovebox_event {
    GLOVEBOX_NOTHING,  /* for now: wait until the descriptor is readable */
    GLOVEBOX_STARTED,  /* the pid and the id are known */
    GLOVEBOX_STDOUT,   /* bytes; a pty's come this way too */
    GLOVEBOX_STDERR,   /* bytes */
    GLOVEBOX_WRITABLE, /* after a short write: there is room again */
    GLOVEBOX_ENDED,    /* the last event, which repeats; the exit status and the report are known */
    GLOVEBOX_DETACHED, /* likewise last: paused, detached or taken by another; it can be attached again */
};

/* For poll, epoll or select: readable whenever glovebox_command_next has work. The handle owns it. */
int glovebox_command_fd(const glovebox_command *command);

/* The next enum glovebox_event. It waits at most `milliseconds`: 0 not at all, and -1 until there is one or a
 * signal handler has run. Output is at `*data`, until the next call. Output that is not taken holds the guest
 * back. */
int glovebox_command_next(glovebox_command *command, int milliseconds, const void **data, size_t *size);

/* Never waits. Gives how many bytes of standard input were taken, which may be none. What the command will
 * never read is taken and dropped. */
size_t glovebox_command_write(glovebox_command *command, const void *data, size_t size);
void glovebox_command_close_input(glovebox_command *command);

/* In a lasting sandbox: 1 while input, or its end, is still in the handle, where letting go would lose it.
 * glovebox_command_next sends it on as the command reads. */
int glovebox_command_holds_input(glovebox_command *command);

/* Signals the command's process group, or the foreground group of its pty. SIGKILL ends all its descendants
 * too. */
int glovebox_command_signal(glovebox_command *command, int signal, glovebox_error *error);

int glovebox_command_resize(glovebox_command *command, uint16_t rows, uint16_t columns,
                            glovebox_error *error);

/* In a lasting sandbox, gives the command new limits that count from now. UINT64_MAX is no limit on output.
 */
int glovebox_command_rearm(glovebox_command *command, double timeout, double cpu_time, uint64_t max_output,
                           glovebox_error *error);

/* 0 before GLOVEBOX_STARTED. The pid is the guest's own, and the id is unique in its sandbox. */
int glovebox_command_pid(const glovebox_command *command);
uint64_t glovebox_command_id(const glovebox_command *command);

/* -1 and NULL before GLOVEBOX_ENDED. The handle owns the texts. The status and the JSON report are those of
 * `glovebox run`, and the message is the lines that it would add to standard error: often none. */
int glovebox_command_exit_status(const glovebox_command *command);
const char *glovebox_command_report(const glovebox_command *command);
const char *glovebox_command_message(const glovebox_command *command);

/* Lasting sandboxes, by name. They are kept in $GLOVEBOX_HOME, and any process of the user's may use them. */

/* What happens once every copy of an owner's descriptor is closed, as when its process dies. */
enum glovebox_ownership { GLOVEBOX_UNOWNED, GLOVEBOX_OWNER_REMOVES, GLOVEBOX_OWNER_PAUSES };

/* With an ownership, `*owner` receives a descriptor that the caller closes. Else `owner` may be NULL. */
int glovebox_sandbox_create(const char *name, const glovebox_options *options, int ownership, int *owner,
                            glovebox_error *error);

/* A sleeping copy of the sandbox as it is now. */
int glovebox_sandbox_fork(const char *name, const char *new_name, int ownership, int *owner,
                          glovebox_error *error);

/* Adds an owner. GLOVEBOX_UNOWNED frees the sandbox from all that it has. */
int glovebox_sandbox_own(const char *name, int ownership, int *owner, glovebox_error *error);

/* The owners that would have removed it, in whatever process, now pause it. */
int glovebox_sandbox_keep(const char *name, glovebox_error *error);

int glovebox_sandbox_remove(const char *name, glovebox_error *error);
int glovebox_sandbox_pause(const char *name, glovebox_error *error);
int glovebox_sandbox_checkpoint(const char *name, const char *label, glovebox_error *error);
int glovebox_sandbox_restore(const char *name, const char *label, glovebox_error *error);
int glovebox_sandbox_remove_checkpoint(const char *name, const char *label, glovebox_error *error);

/* It is removed this long from now. */
int glovebox_sandbox_set_lifetime(const char *name, double lifetime, glovebox_error *error);

/* Adds KEY=VALUE to its metadata, in place of any value that the key had. */
int glovebox_sandbox_set_metadata(const char *name, const char *assignment, glovebox_error *error);

/* The network's rules, as for --policy. New ones are in force on return. */
int glovebox_sandbox_policy(const char *name, char **json, glovebox_error *error);
int glovebox_sandbox_set_policy(const char *name, const char *json, glovebox_error *error);

/* Replaces the rules that the sandbox's may never exceed. If that changes them it gives 1, and the sandbox is
 * left with no network until it is given new rules. */
int glovebox_sandbox_set_ceiling(const char *name, const char *json, glovebox_error *error);

/* Checks every stored byte. `*json` is an array with a line of text for each snapshot, even with
 * GLOVEBOX_DAMAGED; after other failures it is NULL. */
int glovebox_sandbox_verify(const char *name, char **json, glovebox_error *error);

/* These wake nothing. The list is an array of the objects that the second gives. */
int glovebox_sandbox_list(char **json, glovebox_error *error);
int glovebox_sandbox_inspect(const char *name, char **json, glovebox_error *error);
int glovebox_sandbox_checkpoints(const char *name, char **json, glovebox_error *error);

/* The commands that run in it, or whose outcome waits; and a signal for one, with no need to attach. */
int glovebox_sandbox_commands(const char *name, char **json, glovebox_error *error);
int glovebox_sandbox_signal(const char *name, uint64_t id, int signal, glovebox_error *error);

/* Templates, which the option "template" names */

/* Makes or replaces one. `imports` are modules separated by commas, and `setup` and `requirements` are files
 * on the host; each may be NULL. The options give the interpreter, and the network and limits for building.
 */
int glovebox_template_build(const char *name, const char *imports, const char *setup,
                            const char *requirements, const glovebox_options *options, glovebox_error *error);
int glovebox_template_remove(const char *name, glovebox_error *error);

/* [{"name", "folder", "python", "imports", "setup", "requirements", "builds", "stored_bytes", "built"}] */
int glovebox_template_list(char **json, glovebox_error *error);

/* Compiles now, for every later sandbox, the modules that were installed without bytecode. `python` is as for
 * the option, or NULL. */
int glovebox_bytecode_build(const char *python, glovebox_error *error);

/* Files in a lasting sandbox, as the guest's user. Paths and names are bytes, and a relative path starts at
 * /home/user. A failure has its errno in `number`; ENOSPC means that the sandbox's memory is full. After a
 * success, `message` is empty, or a notice for the user, such as that waking lost recent changes. */

enum glovebox_operation {
    GLOVEBOX_READ,        /* a regular file */
    GLOVEBOX_WRITE,       /* makes its parents; the file appears, or is replaced, only once it is whole */
    GLOVEBOX_STAT,        /* one entry, with its absolute path */
    GLOVEBOX_LIST,        /* a folder's entries, in no order but that a folder comes before what it holds */
    GLOVEBOX_MAKE_FOLDER, /* and its parents; EEXIST if it is there */
    GLOVEBOX_RENAME,      /* makes the parents of `new_path` */
    GLOVEBOX_REMOVE,
    GLOVEBOX_WATCH, /* an entry for each change in a folder; ENOENT once the folder is removed */
};

enum {
    GLOVEBOX_RECURSIVE = 1, /* REMOVE, WATCH */
    GLOVEBOX_FOLLOW = 2,    /* STAT describes what a link leads to */
    GLOVEBOX_SET_MODE = 4,  /* WRITE, MAKE_FOLDER; without it a file keeps its mode, or gets 0644 */
};

/* Zeros ask for the defaults. */
typedef struct glovebox_file_request {
    int operation;
    uint32_t flags;
    const char *path, *new_path;
    uint32_t mode;
    uint32_t depth;     /* the levels that LIST covers; by default 1 */
    uint64_t max_bytes; /* of a READ or a LIST, which past it fail with EFBIG; by default --max-files */
    double timeout;     /* for all of it; by default it fails only if the sandbox is silent for a minute */
} glovebox_file_request;

enum glovebox_change {
    GLOVEBOX_PRESENT, /* from STAT and LIST */
    GLOVEBOX_CREATED,
    GLOVEBOX_WRITTEN,
    GLOVEBOX_REMOVED,
    GLOVEBOX_MOVED_AWAY,
    GLOVEBOX_MOVED_HERE,
    GLOVEBOX_ATTRIBUTES,
    GLOVEBOX_CHANGES_LOST, /* too many came before they were taken; it has no path */
};

/* From WATCH it has only `path`, `change`, and S_IFDIR in `mode` for a folder. */
typedef struct glovebox_entry {
    const char *path;   /* from the folder; no name in it is empty, "." or ".." */
    const char *target; /* of a link, or empty */
    uint64_t size;
    int64_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint32_t mode, uid, gid; /* as in struct stat */
    int change;              /* enum glovebox_change */
    int error;               /* an errno, if LIST could not look at it or into it */
} glovebox_entry;

/* These three block. The caller releases `*data` and `*entries` with glovebox_free. The data has a NUL after
 * it. glovebox_files_call takes any operation but READ, WRITE and WATCH, and NULL for unwanted results. */
int glovebox_files_read(const char *sandbox, const char *path, void **data, size_t *size,
                        glovebox_error *error);
int glovebox_files_write(const char *sandbox, const char *path, const void *data, size_t size,
                         glovebox_error *error);
int glovebox_files_call(const char *sandbox, const glovebox_file_request *request, glovebox_entry **entries,
                        size_t *count, glovebox_error *error);

/* One operation in progress, for streaming and for event loops. It keeps the sandbox awake. */
typedef struct glovebox_transfer glovebox_transfer;

/* It waits only for a sleeping sandbox to wake. */
int glovebox_transfer_start(const char *sandbox, const glovebox_file_request *request,
                            glovebox_transfer **transfer, glovebox_error *error);

/* Abandons what has not ended. Accepts NULL. */
void glovebox_transfer_free(glovebox_transfer *transfer);

enum glovebox_transfer_event {
    GLOVEBOX_TRANSFER_NOTHING,  /* for now: wait until the descriptor is readable */
    GLOVEBOX_TRANSFER_STARTED,  /* a READ's entry has its size and mode, or a WATCH is in force */
    GLOVEBOX_TRANSFER_DATA,     /* bytes */
    GLOVEBOX_TRANSFER_ENTRY,    /* see glovebox_transfer_entry */
    GLOVEBOX_TRANSFER_WRITABLE, /* after a short write: there is room again */
    GLOVEBOX_TRANSFER_ENDED,    /* it succeeded. This repeats, as a failure does */
};

/* As for a command. It also becomes readable when time is up. -1, with errno set, if it cannot be made. */
int glovebox_transfer_fd(glovebox_transfer *transfer);

/* The next enum glovebox_transfer_event, or a failure. It waits as glovebox_command_next does. Bytes are at
 * `*data`, and they and the entry last until the next call. */
int glovebox_transfer_next(glovebox_transfer *transfer, int milliseconds, const void **data, size_t *size,
                           glovebox_error *error);
const glovebox_entry *glovebox_transfer_entry(const glovebox_transfer *transfer);

/* Gives how many bytes were taken, which may be none, or a failure. It waits likewise. */
int64_t glovebox_transfer_write(glovebox_transfer *transfer, int milliseconds, const void *data, size_t size,
                                glovebox_error *error);

/* Says that all has been written. The file is in place once GLOVEBOX_TRANSFER_ENDED comes. */
void glovebox_transfer_close_input(glovebox_transfer *transfer);

typedef struct glovebox_copy {
    const char *host_path, *guest_path; /* a host path of "-" is a standard stream */
    uint64_t max_bytes;                 /* that may come out; by default --max-files */
    double timeout;                     /* as in a request */
    const volatile int *cancelled;      /* if not NULL, a signal handler may set it to stop the copy */
    /* If not NULL, it hears of each thing that stays behind. The reasons are those of a report. */
    void (*left)(void *state, const char *path, const char *reason);
    void *state;
} glovebox_copy;

/* What `glovebox cp` does. They block, and give 0, 1 if something stayed behind, or a failure. */
int glovebox_copy_in(const char *sandbox, const glovebox_copy *copy, glovebox_error *error);
int glovebox_copy_out(const char *sandbox, const glovebox_copy *copy, glovebox_error *error);
/* Cells, as in a notebook. A context is a Python in a lasting sandbox whose variables carry over from one
 * cell to the next, and through pauses and forks. It starts with its first cell. */

typedef struct glovebox_context glovebox_context;

#define GLOVEBOX_DEFAULT_CONTEXT "default"
#define GLOVEBOX_CONTEXT_LABEL "context:" /* with the name, the label of its command */

/* It does nothing in the sandbox yet. `name` may be NULL for the default, and `folder`, where a new context
 * starts, for the sandbox's working folder. */
int glovebox_context_open(const char *sandbox, const char *name, const char *folder,
                          glovebox_context **context, glovebox_error *error);

/* Releases it first. The context itself lives on. Accepts NULL. */
void glovebox_context_free(glovebox_context *context);

/* Zeros ask for the sandbox's defaults. The lists end with NULL, or are NULL. */
typedef struct glovebox_cell {
    const char *code; /* UTF-8 */
    size_t size;
    double timeout, cpu_time;       /* the first interrupts the cell; the second kills the context */
    uint64_t max_output;            /* results count too; past it the cell is interrupted */
    const char *const *environment; /* KEY=VALUE, for this cell alone */
    const char *const *functions;   /* the names that it may call: see GLOVEBOX_CELL_CALL */
} glovebox_cell;

/* Starts a cell. It waits only for a sleeping sandbox to wake. GLOVEBOX_BUSY while another handle's
 * cell runs in the context. Afterwards the handle stays connected, which makes the next cell quicker, but it
 * neither keeps others out nor the sandbox awake. */
int glovebox_context_run(glovebox_context *context, const glovebox_cell *cell, glovebox_error *error);

/* 1 if it is still connected, so that glovebox_context_run will not wait. */
int glovebox_context_is_ready(glovebox_context *context);

/* Closes that connection, with its descriptors. A cell that is running is interrupted and abandoned. */
void glovebox_context_release(glovebox_context *context);

/* All but the bytes are a JSON object, with a NUL after it. docs/library.md has their members. The guest
 * chooses the contents of all but the last; the library bounds them and checks their shape. */
enum glovebox_cell_event {
    GLOVEBOX_CELL_NOTHING, /* for now: wait until the descriptor is readable */
    GLOVEBOX_CELL_STDOUT,  /* bytes */
    GLOVEBOX_CELL_STDERR,  /* bytes */
    GLOVEBOX_CELL_RESULT,  /* a value or a figure, in each format that it has */
    GLOVEBOX_CELL_CALL, /* the cell waits for glovebox_context_answer; check the name against your own list */
    GLOVEBOX_CELL_ERROR, /* an exception, or the loss of the context */
    GLOVEBOX_CELL_ENDED, /* the last event, which repeats until the next cell starts */
};

/* As for a command. Wait on it only while a cell runs. */
int glovebox_context_fd(const glovebox_context *context);

/* The next enum glovebox_cell_event. It waits as glovebox_command_next does. */
int glovebox_context_next(glovebox_context *context, int milliseconds, const void **data, size_t *size);

/* The memory that the handle has taken for events that come in pieces, for a caller that bounds the sum over
 * many handles. glovebox_context_release gives it back. */
size_t glovebox_context_memory(const glovebox_context *context);

/* One line: {"answer": CALL, "value": ANY} or {"answer": CALL, "error": {"name": TEXT, "value": TEXT}}. */
int glovebox_context_answer(glovebox_context *context, const char *json, glovebox_error *error);

/* As Ctrl-C. A cell that has not stopped two seconds later is killed, with its context. */
void glovebox_context_interrupt(glovebox_context *context);

/* Kills a context, whoever holds it. A later cell starts it afresh. */
int glovebox_context_end(const char *sandbox, const char *name, glovebox_error *error);

/* The command line */

/* All that `glovebox run` does, and its exit status. It is for a program with one thread and little else to
 * do: it uses the standard streams and the terminal, and takes over signals for good. If `misuse` is not
 * NULL, nothing runs, and that is the failure to show and to report. */
int glovebox_run_foreground(const glovebox_options *options, int kind, const char *const *arguments,
                            const char *misuse);

/* Writes what `glovebox doctor` does to standard output. 1 if sandboxes can run here, and 0 if not. For a
 * program with one thread. */
int glovebox_doctor(int as_json, glovebox_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
