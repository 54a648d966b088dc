#include "base/scope.h"
#include "host/bytecode/build.h"
#include "host/bytecode/cache.h"
#include "host/library/broker/protocol.h"
#include "host/library/foreground.h"
#include "host/library/messages.h"
#include "host/library/order.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

/* A signal reaches this process whatever it is doing, even while it builds a template. */
static bool follow_caller(void)
{
    for (int fd = BROKER_GUEST_ERROR; fd < BROKER_FDS; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    struct pollfd tether = {.fd = BROKER_TETHER, .events = POLLIN};
    return !fcntl(tether.fd, F_SETOWN, getpid()) && !fcntl(tether.fd, F_SETSIG, SIGHUP) &&
           !fcntl(tether.fd, F_SETFL, O_ASYNC) && poll(&tether, 1, 0) == 0;
}

/* They start blocked, so that an early one still finds the sentry reaped. A template may take long to build.
 */
static void allow_sudden_end(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

int main(int count, char **words)
{
    if (count == 4 && !strcmp(words[1], BYTECODE_SWITCH))
        return bytecode_build_in_background(words[2], words[3]);
    static struct run_result result;
    CLEANUP(order_free) struct order order;
    if (order_read(&order, BROKER_ORDER, &result.problem) < 0) {
        say_line("", result.problem.message);
        return STATUS_FAILED;
    }
    if (!follow_caller() || ftruncate(BROKER_ORDER, 0) || lseek(BROKER_ORDER, 0, SEEK_SET))
        return STATUS_FAILED;
    if (order.request.template_name)
        allow_sudden_end();
    foreground_run(&order.request, (int[]){STDIN_FILENO, STDOUT_FILENO, BROKER_GUEST_ERROR}, &result);

    AUTO_FREE char *report = result_report(&result);
    int status = result_exit_status(&result);
    if (report)
        dprintf(BROKER_ORDER, "%c%s", status, report);
    result_free(&result);
    return status;
}
