/* Which program a command means on the host, seeing through pyenv's shims as pyenv itself would. */
#pragma once

#include "host/text/path.h"
#include "host/text/problem.h"

/* `command` is a path if it has a slash, and is otherwise looked up on PATH. */
int command_locate(const char *command, struct path *program, struct problem *problem);
