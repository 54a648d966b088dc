#include "sentry/quotes.h"

#include "platform/answers.h"
#include "sentry/task.h"

int quotes_stat(struct task *task, const struct path_request *request, int flags, struct stat *stat)
{
    bool lasting;
    int result = fs_stat(request, flags, stat, &lasting);
    if (lasting) {
        quotes_refresh(task->kernel);
        context_quote(task->context, request->path, flags, result ? NULL : stat);
    }
    return result;
}

void quotes_refresh(struct kernel *kernel)
{
    if (kernel->quoted_version == fs_version(kernel->fs))
        return;
    read_ahead_end(&kernel->read_ahead);
    kernel->quoted_version = fs_version(kernel->fs);
    platform_set_tree_version(kernel->platform, kernel->quoted_version);
}
