#include "host/library/report.h"

#include "base/scope.h"
#include "host/broker/sink.h"
#include "host/library/messages.h"

#include <fcntl.h>
#include <string.h>

static void note_report_error(const char *path, int error, struct problem *problem)
{
    problem_with_status(problem, STATUS_FAILED, "cannot write --report %s: %s", path, strerror(error));
}

/* Appending suits a report that shares a file with the output, as /dev/stdout does. */
int report_open(const char *path, struct problem *problem)
{
    if (!path)
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        note_report_error(path, errno, problem);
    return fd;
}

void report_write(int fd, const char *path, struct run_result *result)
{
    if (fd < 0)
        return;
    AUTO_FREE char *report = result_report(result);
    int error = report ? write_patiently(fd, report, strlen(report), MESSAGE_PATIENCE) : -ENOMEM;
    if (error < 0)
        note_report_error(path, -error, &result->problem);
}
