/* The layout of /proc/PID and /proc/PID/task/TID, and their small files. */
#include "sentry/memory/memory.h"
#include "sentry/procfs/files.h"
#include "sentry/procfs/procfs.h"

#include <fcntl.h>

#define MOUNTS                                      \
    "tmpfs / tmpfs rw,nosuid 0 0\n"                 \
    "proc /proc proc rw,nosuid,nodev,noexec 0 0\n"  \
    "sysfs /sys sysfs ro,nosuid,nodev,noexec 0 0\n" \
    "tmpfs /dev/shm tmpfs rw,nosuid 0 0\n"

#define MOUNT_INFO                                              \
    "1 1 0:32 / / rw,nosuid - tmpfs tmpfs rw\n"                 \
    "2 1 0:33 / /proc rw,nosuid,nodev,noexec - proc proc rw\n"  \
    "3 1 0:34 / /sys ro,nosuid,nodev,noexec - sysfs sysfs ro\n" \
    "4 1 0:32 /dev/shm /dev/shm rw,nosuid - tmpfs tmpfs rw\n"

static int generate_comm(const struct subject *subject, struct synthetic_text *text)
{
    synthetic_print(text, "%s\n", subject_name(subject));
    return 0;
}

static int store_comm(const struct subject *subject, const char *data)
{
    if (!subject->task || subject->reader->pid != subject->process->pid)
        return -EINVAL;
    task_rename(subject->task, data);
    return 0;
}

static int jump_to_executable(const struct subject *subject, struct file **file)
{
    struct memory *memory = subject_memory(subject);
    if (!memory || !memory->executable)
        return -ENOENT;
    *file = file_get(memory->executable);
    return 0;
}

static int jump_to_working_folder(const struct subject *subject, struct file **file)
{
    return subject->task->fs ? fs_context_open_folder(subject->task->fs, file) : -ENOENT;
}

static int jump_to_root(const struct subject *subject, struct file **file)
{
    return subject->task->fs ? fs_context_open_root(subject->task->fs, file) : -ENOENT;
}

static int next_descriptor(const struct subject *folder, int from)
{
    return folder->task && folder->task->files ? fd_next(folder->task->files, from) : -1;
}

static int jump_to_descriptor(const struct subject *subject, struct file **file)
{
    if (next_descriptor(subject, subject->number) != subject->number)
        return -ENOENT;
    *file = fd_get_any(subject->task->files, subject->number);
    return 0;
}

static int generate_fdinfo(const struct subject *subject, struct synthetic_text *text)
{
    AUTO_FILE file = NULL;
    TRY(jump_to_descriptor(subject, &file));
    struct stat stat;
    TRY(file_stat(file, &stat));
    int flags = file->flags | (fd_close_on_exec(subject->task->files, subject->number) ? O_CLOEXEC : 0);
    synthetic_print(text, "pos:\t%" PRId64 "\nflags:\t0%o\nmnt_id:\t1\nino:\t%lu\n", file->position, flags,
                    stat.st_ino);
    return 0;
}

static int generate_children(const struct subject *subject, struct synthetic_text *text)
{
    /* Children belong to the process, so one thread lists them all. */
    if (subject->task == process_first_task(subject->process))
        LIST_FOR_EACH(child, &subject->process->children, struct process, sibling)
            synthetic_print(text, "%d ", child->pid);
    return 0;
}

/* The leader is listed until the process has been waited for, even if it ended first. */
static int next_thread(const struct subject *folder, int from)
{
    int next = folder->process->pid >= from ? folder->process->pid : -1;
    struct tree_node *node = tree_ceiling(&folder->kernel->tasks, (uint64_t)from);
    for (; node && (next < 0 || node->key < (uint64_t)next); node = tree_next(node))
        if (TREE_ENTRY(node, struct task, node)->process == folder->process)
            return (int)node->key;
    return next;
}

static int next_process(const struct subject *folder, int from)
{
    const struct tree_node *node = tree_ceiling(&folder->kernel->processes, (uint64_t)from);
    return node ? (int)node->key : -1;
}

static bool is_thread(const struct subject *folder, int number)
{
    return task_find(folder->kernel, number);
}

static const struct series descriptor_series = {
    {.name = "", .mode = S_IFLNK | 0700, .jump = jump_to_descriptor},
    .slot = ID_NUMBER,
    .next = next_descriptor};

static const struct series fdinfo_series = {GENERATED("", generate_fdinfo), .slot = ID_NUMBER,
                                            .next = next_descriptor};

static const struct entry common_entries[] = {
    PRIVATE("auxv", generate_auxv),
    FIXED("cgroup", "0::/\n"),
    GENERATED("cmdline", generate_cmdline),
    {.name = "comm", .mode = S_IFREG | 0644, .generate = generate_comm, .store = store_comm},
    MAGIC_LINK("cwd", jump_to_working_folder),
    PRIVATE("environ", generate_environ),
    MAGIC_LINK("exe", jump_to_executable),
    {.name = "fd", .mode = S_IFDIR | 0500, .series = &descriptor_series},
    {.name = "fdinfo", .mode = S_IFDIR | 0555, .series = &fdinfo_series},
    PRIVATE("io", generate_io),
    GENERATED("limits", generate_limits),
    GENERATED("maps", generate_maps),
    FIXED("mountinfo", MOUNT_INFO),
    FIXED("mounts", MOUNTS),
    FOLDER("net", socket_entries),
    MAGIC_LINK("root", jump_to_root),
    GENERATED("smaps", generate_smaps),
    GENERATED("smaps_rollup", generate_smaps_rollup),
    GENERATED("stat", generate_stat),
    GENERATED("statm", generate_statm),
    GENERATED("status", generate_status),
    FIXED("wchan", "0"),
    END_OF_TABLE,
};

static const struct entry thread_entries[] = {GENERATED("children", generate_children), END_OF_TABLE};

static const struct series thread_series = {
    {.name = "", .mode = S_IFDIR | 0555, .children = {common_entries, thread_entries}},
    .slot = ID_THREAD,
    .next = next_thread,
};

static const struct entry process_entries[] = {
    {.name = "task", .mode = S_IFDIR | 0555, .series = &thread_series},
    END_OF_TABLE,
};

const struct series process_series = {
    {.name = "", .mode = S_IFDIR | 0555, .children = {common_entries, process_entries}},
    .slot = ID_PROCESS,
    .next = next_process,
    .hidden = is_thread,
};

int procfs_folder_pid(const struct file *file)
{
    const struct synthetic_node *node = file ? synthetic_file_node(file) : NULL;
    return node && node->row == &process_series.entry ? node->ids[ID_PROCESS] : -EBADF;
}
