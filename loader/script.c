#include "loader/script.h"

#include <string.h>

static const char blanks[] = " \t";

bool script_recognised(const struct program_head *head)
{
    return head->bytes[0] == '#' && head->bytes[1] == '!';
}

int script_parse(struct program_head *head, struct script_line *line, const char **problem)
{
    char *last = &head->bytes[PROGRAM_HEAD_BYTES - 1];
    bool ends_on_a_word = !strchr(" \t\n", *last);
    *last = '\0';

    char *name = head->bytes + 2 + strspn(head->bytes + 2, blanks);
    char *name_end = name + strcspn(name, " \t\n");
    if (name == name_end || (name_end == last && ends_on_a_word)) {
        *problem = name == name_end ? "has a #! line that names no interpreter"
                                    : "has a #! line whose interpreter's path is too long";
        return -ENOEXEC;
    }

    char *argument = name_end + strspn(name_end, blanks);
    char *end = argument + strcspn(argument, "\n");
    /* Linux trims no blanks before a NUL, such as the end of a file with no newline. */
    if (*end == '\n' || end == last)
        while (end > name_end && strchr(blanks, end[-1]))
            end--;
    *line = (struct script_line){.interpreter = name, .argument = end > name_end ? argument : NULL};
    *end = *name_end = '\0';
    return 0;
}
