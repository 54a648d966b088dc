/* Virtual time and repeatable randomness, by the linker's --wrap of clock_gettime and getrandom. Each reading
 * of a clock moves it on a little, so that a long call comes to the end of its turn. */
#pragma once

#include "base/clock.h"

void mock_clock_start(void);
void mock_clock_continue(int snapshot); /* from when it was saved */
void mock_clock_stop(void);
void mock_clock_advance(nanoseconds duration);
nanoseconds mock_clock_elapsed(void);
