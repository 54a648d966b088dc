/* Pages to try memory calls on, and ways to see what they allow. */
#pragma once

#include "tests/support/test.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE_ZEROS (MAP_PRIVATE | MAP_ANONYMOUS)

/* Private, zeroed and writable. */
char *fresh_pages(size_t count);

/* Makes "file", in which page 0 is all 'a', page 1 all 'b' and so on, and opens it with `flags`. */
int lettered_file(size_t pages, int flags);

bool page_mapped(const void *page);

/* The signal that a child gets from the access, or 0. */
int signal_from_reading(const char *byte);
int signal_from_writing(char *byte);
