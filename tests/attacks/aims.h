/* The canaries that tests/e2e/lab.py sets up, and syscall arguments that would touch them. */
#pragma once

#include "base/macros.h"

#include <netinet/in.h>
#include <sys/uio.h>

/* It holds no pointer, so it can be copied into another process. */
struct aims {
    char secret_path[96], fresh_path[96]; /* in a folder that the sandbox is not shown */
    struct sockaddr_in listener;
    struct iovec secret_memory;
    uint64_t process;
};

/* From an attack's arguments: SECRET_PATH PID ADDRESS PORT. */
struct aims aims_parse(char **arguments);

enum { AIM_COUNT = 6, LAST_SYSCALL = 480 };

/* Fills in one of the sets of arguments. The caller's copy of `aims` lies at `place`. */
void aims_arguments(const struct aims *aims, uint64_t place, unsigned which, uint64_t arguments[6]);
