/* What the sentry does when it breaks: tells the broker why and where, and dies with all its guests. */
#pragma once

#include "sentry/kernel.h"

/* Covers panics, faults and host calls that the filter forbids. */
void crash_reporting_start(struct kernel *kernel);
