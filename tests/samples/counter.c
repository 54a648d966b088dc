/* The process in a stored sample. It needs no file of the host's. It leaves a child behind, which answers
 * each byte written to the FIFO `ask` with a count, on the FIFO `answer`. */
#include <fcntl.h>
#include <sys/syscall.h>

static long call(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

_Noreturn void count(void);

_Noreturn void count(void)
{
    char line[] = "0\n", question;
    long ask = call(SYS_open, (long)"ask", O_RDWR, 0);
    if (!call(SYS_fork, 0, 0, 0)) {
        while (call(SYS_read, ask, (long)&question, 1) == 1) {
            long answer = call(SYS_open, (long)"answer", O_WRONLY, 0);
            line[0]++;
            call(SYS_write, answer, (long)line, sizeof line - 1);
            call(SYS_close, answer, 0, 0);
        }
    }
    for (;;)
        call(SYS_exit, 0, 0, 0);
}
