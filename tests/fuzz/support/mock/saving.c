#include "base/scope.h"
#include "tests/fuzz/support/mock/clock.h"
#include "tests/fuzz/support/mock/machine.h"

#include <stdio.h>
#include <sys/mman.h>

struct request {
    struct freeze_request freeze;
    struct machine *machine;
    int fd;
    bool answered, saved;
};

static void frozen(struct freeze_request *freeze, const char *problem)
{
    struct request *request = CONTAINER_OF(freeze, struct request, freeze);
    struct machine *machine = request->machine;
    request->answered = true;
    if (problem)
        (void)snprintf(machine->problem, sizeof machine->problem, "%s", problem);
    else
        request->saved = !snapshot_save(&machine->kernel, request->fd, PART_PROCESSES, machine->problem);
}

int machine_save(struct machine *machine)
{
    struct kernel *kernel = &machine->kernel;
    struct request request = {{frozen}, machine, .fd = memfd_create("snapshot", MFD_CLOEXEC)};
    ASSERT(request.fd >= 0);
    (void)snprintf(machine->problem, sizeof machine->problem, "the sandbox has ended");
    tasks_freeze(kernel, &request.freeze);
    for (nanoseconds pause = 0; !request.answered && !kernel->stopping; pause += 100 * MICROSECOND)
        machine_wait(machine, pause);
    tasks_thaw(kernel);
    machine_settle(machine);
    if (!request.saved)
        scope_close(&request.fd);
    return request.saved ? request.fd : -1;
}

int machine_save_and_stop(struct machine *machine)
{
    int snapshot = machine_save(machine);
    machine->host_descriptors += snapshot >= 0;
    machine_stop(machine);
    return snapshot;
}

void machine_reload(struct machine *machine)
{
    struct config config = machine->kernel.config;
    faults_clear();
    int snapshot = machine_save(machine);
    if (snapshot < 0 && machine->kernel.stopping)
        return;
    if (snapshot < 0)
        panic("it could not be saved: %s", machine->problem);
    machine->host_descriptors++;
    machine_stop(machine);
    if (machine_restore(machine, &config, snapshot) < 0)
        panic("it could not be restored: %s", machine->kernel.outcome.message);
    close(snapshot);
    machine->host_descriptors--;
}
