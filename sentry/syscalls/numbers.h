/* The numbers of the syscalls, including those that are newer than the build machine's headers. */
#pragma once

#include <asm/unistd.h>

#ifndef __NR_fchmodat2
#define __NR_fchmodat2 452
#endif
