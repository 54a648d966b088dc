#include "base/clock.h"

nanoseconds clock_offsets[OFFSET_CLOCKS];
