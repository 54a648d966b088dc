#include "tests/support/test.h"
#include "tests/support/tiny_elf.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define VECTOR(...) ((char *[]){__VA_ARGS__, NULL})

enum { MAX_STRING = 128 * 1024 };

/* With ECHO set, this program says how it was started instead of running the tests. */
__attribute__((constructor)) static void echo(int count, char **arguments)
{
    if (!getenv("ECHO"))
        return;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    printf("%s %s", name, (const char *)getauxval(AT_EXECFN));
    for (int i = 0; i < count; i++)
        printf(" [%s]", arguments[i]);
    exit(0);
}

static void make_program(const char *path, const void *bytes, size_t size)
{
    int fd = OK(open(path, O_CREAT | O_TRUNC | O_WRONLY, 0755));
    ck_assert_int_eq(write(fd, bytes, size), size);
    OK(close(fd));
}

static void make_script(const char *path, const char *text)
{
    make_program(path, text, strlen(text));
}

static void link_echo(void)
{
    char self[PATH_MAX] = "";
    OK(readlink("/proc/self/exe", self, sizeof self - 1));
    OK(symlink(self, "echo"));
}

static char output[1024];

/* The program's exit status. What it printed is left in `output`. */
static int run_at(int fd, const char *path, char **arguments, int flags)
{
    int out = OK(open("output", O_CREAT | O_TRUNC | O_RDWR, 0644));
    pid_t child = OK(fork());
    if (!child) {
        dup2(out, STDOUT_FILENO);
        syscall(SYS_execveat, fd, path, arguments, VECTOR("ECHO=1"), flags);
        _exit(128 + errno);
    }
    int status = 0;
    OK(waitpid(child, &status, 0));
    ck_assert(WIFEXITED(status));
    output[OK(pread(out, output, sizeof output - 1, 0))] = '\0';
    return WEXITSTATUS(status);
}

static const char *output_of(const char *path, char **arguments)
{
    ck_assert_int_eq(run_at(AT_FDCWD, path, arguments, 0), 0);
    return output;
}

static long try_exec(const char *path)
{
    return execve(path, VECTOR("name"), VECTOR("ECHO=1"));
}

TEST(a_program_gets_its_name_path_and_arguments)
{
    link_echo();
    ck_assert_str_eq(output_of("./echo", VECTOR("zero", "", "a b")), "echo ./echo [zero] [] [a b]");
}
END_TEST

TEST(fixed_and_movable_programs_run_with_their_bss_cleared)
{
    for (Elf64_Half type = ET_EXEC; type <= ET_DYN; type++) {
        struct tiny_elf elf = tiny_elf(type);
        make_program("tiny", &elf, sizeof elf);
        ck_assert_int_eq(run_at(AT_FDCWD, "tiny", VECTOR("a", "b", "c"), 0), 3);
    }
}
END_TEST

TEST(a_dynamic_loader_runs_in_the_program_s_place)
{
    struct tiny_elf program = tiny_elf(ET_EXEC);
    struct tiny_elf loader = tiny_elf(ET_DYN);
    program.extra.p_type = PT_INTERP;
    memset(program.code, 0xcc, sizeof program.code);
    make_program("tiny", &program, sizeof program);
    FAILS(try_exec("tiny"), ENOENT);
    make_script("loader", "short");
    FAILS(try_exec("tiny"), EIO);
    make_program("loader", (char[256]){0}, 256);
    FAILS(try_exec("tiny"), ELIBBAD);
    make_program("loader", &loader, sizeof loader);
    ck_assert_int_eq(run_at(AT_FDCWD, "tiny", VECTOR("a", "b"), 0), 2);
}
END_TEST

TEST(files_that_are_not_programs_leave_the_caller_running)
{
    FAILS(try_exec("missing"), ENOENT);
    FAILS(try_exec(""), ENOENT);
    FAILS(try_exec("."), EACCES);
    OK(close(OK(creat("plain", 0644))));
    FAILS(try_exec("plain"), EACCES);
    FAILS(try_exec("plain/below"), ENOTDIR);
    make_script("text", "");
    FAILS(try_exec("text"), ENOEXEC);
    make_script("text", "echo no first line\n");
    FAILS(try_exec("text"), ENOEXEC);

    struct tiny_elf elf = tiny_elf(ET_EXEC);
    make_program("tiny", &elf, sizeof elf.header + 8);
    FAILS(try_exec("tiny"), ENOEXEC);
    elf.header.e_machine = EM_M32;
    make_program("tiny", &elf, sizeof elf);
    FAILS(try_exec("tiny"), ENOEXEC);
}
END_TEST

TEST(a_script_s_line_gives_one_argument)
{
    link_echo();
    make_script("script", "#! \techo  -a  b \t\nignored");
    ck_assert_str_eq(output_of("script", VECTOR("lost", "kept")),
                     "script script [echo] [-a  b] [script] [kept]");
    make_script("script", "#!echo \n");
    ck_assert_str_eq(output_of("script", VECTOR("lost")), "script script [echo] [script]");
    make_script("script", "#!echo");
    ck_assert_str_eq(output_of("script", VECTOR("lost")), "script script [echo] [script]");
    make_script("script", "#!echo a ");
    ck_assert_str_eq(output_of("script", VECTOR("lost")), "script script [echo] [a ] [script]");
}
END_TEST

TEST(a_long_line_loses_its_argument_s_end_but_never_its_interpreter_s)
{
    link_echo();
    char line[400] = "#!echo ";
    memset(line + 7, 'x', sizeof line - 8);
    make_script("s", line);
    ck_assert_int_eq(strspn(strchr(output_of("s", VECTOR("s")), 'x'), "x"), 255 - 7);
    line[6] = 'x';
    make_script("s", line);
    FAILS(try_exec("s"), ENOEXEC);
    make_script("s", "#!  \n");
    FAILS(try_exec("s"), ENOEXEC);
    make_script("s", "#!echo\r\n");
    FAILS(try_exec("s"), ENOENT);
}
END_TEST

TEST(scripts_nest_five_deep)
{
    link_echo();
    make_script("1", "#!echo one\n");
    for (int i = 2; i <= 6; i++)
        make_script((char[]){(char)('0' + i), 0}, (char[]){'#', '!', (char)('0' + i - 1), '\n', 0});
    ck_assert_str_eq(output_of("5", VECTOR("lost")), "5 5 [echo] [one] [1] [2] [3] [4] [5]");
    FAILS(try_exec("6"), ELOOP);
}
END_TEST

TEST(bad_pointers_give_efault)
{
    link_echo();
    FAILS(syscall(SYS_execve, 8L, VECTOR("a"), NULL), EFAULT);
    FAILS(syscall(SYS_execve, "echo", 8L, NULL), EFAULT);
    FAILS(syscall(SYS_execve, "echo", VECTOR("a"), 8L), EFAULT);
    FAILS(syscall(SYS_execve, "echo", VECTOR("a", (char *)8), NULL), EFAULT);
}
END_TEST

TEST(strings_are_limited_singly_and_by_a_quarter_of_the_stack)
{
    struct tiny_elf elf = tiny_elf(ET_EXEC);
    make_program("tiny", &elf, sizeof elf);
    struct rlimit limit;
    OK(getrlimit(RLIMIT_STACK, &limit));
    limit.rlim_cur = 16 * MAX_STRING;
    OK(setrlimit(RLIMIT_STACK, &limit));

    static char overlong[MAX_STRING + 1];
    char *longest = (char *)memset(overlong, 'x', MAX_STRING) + 1;
    FAILS(execv("tiny", VECTOR(overlong)), E2BIG);
    FAILS(execve("tiny", VECTOR(longest, longest), VECTOR(longest, longest)), E2BIG);
    ck_assert_int_eq(run_at(AT_FDCWD, "tiny", VECTOR(longest, longest, longest), 0), 3);
}
END_TEST

TEST(execveat_starts_from_a_descriptor)
{
    link_echo();
    make_script("script", "#!echo\n");
    OK(dup2(OK(open(".", O_PATH)), 40));
    ck_assert_int_eq(run_at(40, "script", VECTOR("lost"), 0), 0);
    ck_assert_str_eq(output, "script /dev/fd/40/script [echo] [/dev/fd/40/script]");
    OK(dup3(OK(open("echo", O_PATH)), 41, O_CLOEXEC));
    ck_assert_int_eq(run_at(41, "", VECTOR("zero"), AT_EMPTY_PATH), 0);
    ck_assert_str_eq(strchr(output, ' '), " /dev/fd/41 [zero]");

    char **arguments = VECTOR("a");
    int closing = OK(open("script", O_RDONLY | O_CLOEXEC));
    FAILS(syscall(SYS_execveat, closing, "", arguments, NULL, AT_EMPTY_PATH), ENOENT);
    FAILS(syscall(SYS_execveat, 41, "", arguments, NULL, 0), ENOENT);
    FAILS(syscall(SYS_execveat, 99, "echo", arguments, NULL, 0), EBADF);
    FAILS(syscall(SYS_execveat, 40, "echo", arguments, NULL, AT_SYMLINK_NOFOLLOW), ELOOP);
    FAILS(syscall(SYS_execveat, 40, "echo", arguments, NULL, 1), EINVAL);
}
END_TEST

TEST(the_auxiliary_vector_describes_the_process)
{
    extern const Elf64_Ehdr __ehdr_start;
    const char *image = (const char *)&__ehdr_start;
    ck_assert_ptr_eq((void *)getauxval(AT_PHDR), image + __ehdr_start.e_phoff);
    ck_assert_uint_eq(getauxval(AT_PHNUM), __ehdr_start.e_phnum);
    ck_assert_mem_eq((void *)getauxval(AT_BASE), ELFMAG, SELFMAG);
    ck_assert_mem_eq((void *)getauxval(AT_SYSINFO_EHDR), ELFMAG, SELFMAG);
    ck_assert_mem_ne((void *)getauxval(AT_RANDOM), (char[16]){0}, 16);
    ck_assert_str_eq((char *)getauxval(AT_PLATFORM), "x86_64");
    ck_assert(getauxval(AT_UID) == getuid() && getauxval(AT_EGID) == getegid() && !getauxval(AT_SECURE));
    ck_assert(getauxval(AT_PAGESZ) == 4096 && getauxval(AT_CLKTCK) == 100);
}
END_TEST
