/* The #! line of a script, read by Linux's rules: an interpreter, then at most one argument, which keeps
 * its inner blanks and may be cut short. */
#pragma once

#include "loader/elf.h"

struct script_line {
    const char *interpreter;
    const char *argument; /* or NULL */
};

bool script_recognised(const struct program_head *head);

/* The strings are made in place in `head`. With -ENOEXEC, `*problem` completes the phrase "the file ...". */
int script_parse(struct program_head *head, struct script_line *line, const char **problem);
