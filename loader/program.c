#include "loader/program.h"

#include "loader/script.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NESTED_SCRIPTS = 5 };

#define MIN_STRING_ROOM (128 * KIB)
#define MAX_STRING_ROOM (6 * MIB)

int program_fail(struct program *program, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(program->problem, sizeof program->problem, format, arguments);
    va_end(arguments);
    return error;
}

/* What the arguments and the environment may cost together. */
static size_t string_room(const struct program *program)
{
    size_t room = MAX(MIN(program->stack_limit / 4, MAX_STRING_ROOM), MIN_STRING_ROOM);
    return room - MIN(room, strlen(program->path) + 1);
}

int program_copy_strings(struct program *program, guest_addr arguments, guest_addr environment)
{
    size_t room = string_room(program);
    TRY(strings_copy_in(&program->environment, program->ledger, program->caller, environment, room));
    room -= strings_cost(&program->environment);
    return strings_copy_in(&program->arguments, program->ledger, program->caller, arguments, room);
}

static int check_string_room(const struct program *program)
{
    size_t cost = strings_cost(&program->arguments) + strings_cost(&program->environment);
    return cost > string_room(program) ? -E2BIG : 0;
}

/* `role` is what the file is to the program, or NULL for the program itself. */
static int blame(struct program *program, int error, const char *role, const char *path, const char *problem)
{
    if (!problem)
        return error;
    if (!role)
        return program_fail(program, error, "it %s", problem);
    return program_fail(program, error, "its %s %s %s", role, path, problem);
}

static int open_helper(struct program *program, const char *role, const char *path, struct file **file)
{
    int error = program->open(program->caller, path, file);
    if (!error)
        return 0;
    if (error != -ENOENT)
        return blame(program, error, role, path, error == -EACCES ? "is not executable" : "cannot be opened");
    if (strchr(path, '\r'))
        return program_fail(program, error, "its #! line ends in CRLF; save it with Unix line endings");
    return blame(program, error, role, path, "does not exist");
}

/* Replaces the script at `path` by its interpreter, and the first argument by the line and the script. */
static int enter_script(struct program *program, const char *path, const struct script_line *line)
{
    if (program->path_will_close)
        return -ENOENT;
    strings_drop_first(&program->arguments);
    TRY(strings_prepend(&program->arguments, program->ledger, path));
    if (line->argument)
        TRY(strings_prepend(&program->arguments, program->ledger, line->argument));
    TRY(strings_prepend(&program->arguments, program->ledger, line->interpreter));
    TRY(check_string_room(program));

    file_put(TAKE(program->executable.file));
    return open_helper(program, "interpreter", line->interpreter, &program->executable.file);
}

static int open_executable(struct program *program)
{
    char interpreter[PROGRAM_HEAD_BYTES];
    const char *path = program->path;
    for (int depth = 0; depth <= MAX_NESTED_SCRIPTS; depth++) {
        const char *role = depth ? "interpreter" : NULL;
        const char *problem = NULL;
        struct program_head head;
        TRY(program_head_read(program->caller, program->executable.file, &head));
        if (elf_recognised(&head)) {
            int error = elf_read(&program->executable, program->ledger, program->caller, &head, &problem);
            return blame(program, error, role, path, problem);
        }
        if (!script_recognised(&head))
            return blame(program, -ENOEXEC, role, path,
                         head.size ? "is neither an ELF program nor a script that starts with #!"
                                   : "is empty");

        struct script_line line;
        if (script_parse(&head, &line, &problem))
            return blame(program, -ENOEXEC, role, path, problem);
        TRY(enter_script(program, path, &line));
        path = memcpy(interpreter, line.interpreter, strlen(line.interpreter) + 1);
    }
    return program_fail(program, -ELOOP, "its #! lines lead through too many scripts");
}

static int open_dynamic_loader(struct program *program, const Elf64_Phdr *segment)
{
    static const char role[] = "dynamic loader";
    char path[PATH_MAX];
    const char *problem = NULL;
    int error = elf_read_interpreter(&program->executable, program->caller, segment, path, &problem);
    if (error)
        return blame(program, error, NULL, NULL, problem);
    TRY(open_helper(program, role, path, &program->interpreter.file));

    struct program_head head;
    TRY(program_head_read(program->caller, program->interpreter.file, &head));
    error = elf_read(&program->interpreter, program->ledger, program->caller, &head, &problem);
    if (error == -ENOEXEC)
        error = head.size < sizeof(Elf64_Ehdr) ? -EIO : -ELIBBAD;
    return blame(program, error, role, path, problem);
}

int program_open(struct program *program, struct file *file)
{
    program->executable.file = file_get(file);
    /* Programs take argv[0] for granted, so Linux supplies one. */
    if (!program->arguments.count)
        TRY(strings_append(&program->arguments, program->ledger, ""));
    TRY(check_string_room(program));
    TRY(open_executable(program));
    const Elf64_Phdr *segment = elf_segment(&program->executable, PT_INTERP);
    return segment ? open_dynamic_loader(program, segment) : 0;
}

void program_release(struct program *program)
{
    strings_release(&program->arguments, program->ledger);
    strings_release(&program->environment, program->ledger);
    elf_release(&program->executable, program->ledger);
    elf_release(&program->interpreter, program->ledger);
}
