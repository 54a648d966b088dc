#include "sentry/procfs/procfs.h"

#include "sentry/procfs/files.h"

#include <linux/magic.h>

static int generate_self(const struct subject *subject, struct synthetic_text *text)
{
    if (!subject->reader->pid)
        return -ENOENT;
    synthetic_print(text, "%d", subject->reader->pid);
    return 0;
}

static int generate_thread_self(const struct subject *subject, struct synthetic_text *text)
{
    TRY(generate_self(subject, text));
    synthetic_print(text, "/task/%d", task_of(subject->reader)->tid);
    return 0;
}

static const struct entry top_entries[] = {
    {.name = "self", .mode = S_IFLNK | 0777, .generate = generate_self},
    {.name = "thread-self", .mode = S_IFLNK | 0777, .generate = generate_thread_self},
    {.name = "mounts", .mode = S_IFLNK | 0777, .text = "self/mounts"},
    {.name = "net", .mode = S_IFLNK | 0777, .text = "self/net"},
    FOLDER("glovebox", glovebox_entries),
    FOLDER("sys", settings_entries),
    END_OF_TABLE,
};

static const struct entry proc_root = {.name = "/proc",
                                       .mode = S_IFDIR | 0555,
                                       .children = {top_entries, machine_entries},
                                       .series = &process_series};

static const struct entry sys_root = FOLDER("/sys", sysfs_entries);

static int graft(struct kernel *kernel, struct caller *caller, const struct entry *root, long magic)
{
    struct path_request request = {
        .caller = caller, .context = fs_context_create(kernel->fs), .path = root->name};
    if (!request.context)
        return -ENOMEM;
    struct synthetic_node node = entry_root(kernel, root);
    int result = fs_graft(&request, &node, magic);
    fs_context_put(request.context);
    return result;
}

int procfs_mount(struct kernel *kernel, struct caller *caller)
{
    TRY(graft(kernel, caller, &proc_root, PROC_SUPER_MAGIC));
    return graft(kernel, caller, &sys_root, SYSFS_MAGIC);
}
