/* A task as a caller: how fs, net and loader copy its memory and make it wait. */
#pragma once

#include "base/caller.h"

extern const struct caller_ops task_caller_ops;
