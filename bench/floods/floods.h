/* A guest that asks for more of one thing than its sandbox allows.
 *
 *   floods NAME MEBIBYTES [FILE]
 *
 * Each flood stops by itself once it has asked for about that much. It prints the name of the first error
 * that it meets, or "unstopped", and then holds all that it has until its input ends. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL
#define MIB (1UL << 20)
#define TIMES(count) for (size_t i = 0; i < (count); i++)

struct flood {
    const char *name;
    void (*run)(size_t bytes);
};

/* Each ends with a row that has no name. */
extern const struct flood page_floods[], file_floods[], object_floods[], time_floods[];

/* The FILE argument: a large host file that the guest may write. */
extern const char *host_file;

_Noreturn void finish(const char *verdict);

/* These finish with errno's name if the call failed. */
long must(long result);
char *must_map(size_t size, int protection, int flags, int fd);

/* Private, writable and not yet committed. */
char *reserve(size_t size);

void touch(char *start, size_t size, size_t stride);

/* Runs `work` in that many children at once, and waits until each has done. They stay alive. */
void in_children(size_t count, void (*work)(size_t bytes), size_t bytes);
