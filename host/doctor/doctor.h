/* `glovebox doctor`: which walls and fast paths this host offers, and what to do about each that is missing.
 */
#pragma once

#include "host/text/problem.h"

#include <stdio.h>

/* Runs every check and prints the findings. Gives whether sandboxes can run, or -1. The last checks start the
 * glovebox command. */
int doctor_examine(FILE *stream, bool json, struct problem *problem);
