/* The vocabulary of table.def. No include guard: each reader of the table defines SYSCALL, PARTIAL and
 * REFUSED, and includes this file, which reads the table and takes all the short names away again.
 *
 * Each kind of argument is a C type, a way to show it, and the size of what it points to. */

// clang-format off
#define FD        (int, ARGUMENT_INT, 0)
#define INT       (int, ARGUMENT_INT, 0)
#define UINT      (unsigned, ARGUMENT_UINT, 0)
#define LONG      (long, ARGUMENT_LONG, 0)
#define SIZE      (size_t, ARGUMENT_SIZE, 0)
#define FLAGS     (int, ARGUMENT_FLAGS, 0)
#define MODE      (mode_t, ARGUMENT_MODE, 0)
#define SIGNAL    (int, ARGUMENT_SIGNAL, 0)
#define WORD      (uint64_t, ARGUMENT_WORD, 0)
#define ADDR      (guest_addr, ARGUMENT_WORD, 0)
#define PATH      (guest_addr, ARGUMENT_STRING, 0)
#define IN(bytes) (guest_addr, ARGUMENT_INPUT, bytes) /* a structure that the call reads */
#define INBUF     (guest_addr, ARGUMENT_BUFFER, 0)    /* input whose size is the next argument */
#define OUT       (guest_addr, ARGUMENT_WORD, 0)
// clang-format on

#include "sentry/syscalls/table.def"

#undef FD
#undef INT
#undef UINT
#undef LONG
#undef SIZE
#undef FLAGS
#undef MODE
#undef SIGNAL
#undef WORD
#undef ADDR
#undef PATH
#undef IN
#undef INBUF
#undef OUT
#undef SYSCALL
#undef PARTIAL
#undef REFUSED
