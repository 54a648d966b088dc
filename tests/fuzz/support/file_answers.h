/* A client of file requests, facing a sentry that has been taken over. */
#pragma once

#include "tests/fuzz/support/fuzz.h"

/* The input is an operation and a limit, then the sentry's messages with "~~" between them. */
void answer_file_client(struct input input);
