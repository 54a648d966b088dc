/* Where things lie in the stub's region, for both the stub's assembly and the sentry. The region starts at
 * the guests' address limit, and is laid out alike in every guest process. */
#pragma once

// clang-format off

/* The region. */
#define REGION_TRAMPOLINES 0x0        /* private, r-x: where patched call sites jump to */
#define REGION_CODE        0x10000    /* private, r-x: the stub */
#define REGION_HOST_VDSO   0x20000    /* the host's vDSO and its data */
#define REGION_CONTROL     0x100000   /* shared, read-only: the notice board, then the order pages */
#define REGION_SLOTS       0x40000000 /* shared: one for each thread, mapped in its own process alone */

/* struct board. */
#define BOARD_SENTRY_CPU 0
#define BOARD_SPINS      4
#define BOARD_LISTENER   64
#define BOARD_FSGSBASE   68
#define BOARD_FEATURES   72
#define BOARD_FILTER     80
#define BOARD_ANSWERS    640
#define BOARD_NICE       644
#define BOARD_TREE_VERSION 704
#define BOARD_SLEEPERS   2048
#define BOARD_PREFETCHES 4096
#define BOARD_BYTES      8192
#define SLEEPER_BUCKETS  512

/* struct order_page and struct order. */
#define ORDERS_SEQUENCE 0
#define ORDERS_COUNT    8
#define ORDERS_LIST     256
#define ORDER_CHILD     56
#define ORDER_BYTES     64

/* A slot. It starts with struct mailbox. */
#define SLOT_VECTORS      0x1000
#define SLOT_SIGNAL_STACK 0x4000
#define SLOT_WINDOWS      0x10000 /* two, for prefetched input */
#define SLOT_WRITES       0x20000 /* deferred writes: address, size, then the bytes padded to 16 */
#define SLOT_QUOTES       0x3c000 /* two tables: for folders, which are asked about for longer, and for the rest */
#define SLOT_LOAN         0x44000
#define SLOT_BYTES        0x54000
#define WINDOW_BYTES      0x8000

/* struct mailbox. */
#define BOX_STATE    0
#define BOX_ENTRY    4
#define BOX_CPU      8
#define BOX_SLEEPING 12
#define BOX_COMMAND  16
#define BOX_WRITES   20
#define BOX_NUMBER   24
#define BOX_WINDOWS  32
#define BOX_FS_BASE  64
#define BOX_SET_FS   72
#define BOX_FRAME    80 /* a ucontext, for rt_sigreturn */
#define BOX_SIGINFO  384
#define BOX_EXCHANGE 416
#define BOX_SELF     448
#define BOX_KICKED   456
#define BOX_PID      464
#define BOX_TID      468
#define BOX_SIT_OUT  472
#define BOX_MISSES   476
#define BOX_STACK    512 /* the top of room for one word */

/* Its loan. The state is the bytes taken, a bit for a close, and the reads; or UINT32_MAX once it has ended. */
#define BOX_LOAN          512
#define BOX_LOAN_SIZE     520
#define BOX_LOAN_FD       524
#define BOX_LOAN_KIND     528
#define BOX_LOAN_POSITION 536
#define BOX_LOAN_STATUS   544
#define LOAN_CLOSED_BIT   32
#define LOAN_CALLS_BIT    33
#define LOAN_OF_STREAM    0
#define LOAN_OF_FILE_PART 1
#define LOAN_OF_FILE_END  2
#define LOAN_OF_FILE_SOON 3 /* its bytes are on their way */
#define STATUS_BYTES      144

/* struct quote. */
#define QUOTE_VERSION    0
#define QUOTE_FLAGS      8
#define QUOTE_RESULT     12
#define QUOTE_STATUS     16
#define QUOTE_PATH       160
#define QUOTE_PATH_BYTES 352
#define QUOTE_BYTES      512
#define QUOTE_INDEX_BITS 5
#define QUOTE_TABLE      (QUOTE_BYTES << QUOTE_INDEX_BITS)
#define QUOTE_MIXER      0x61c88647

/* A ucontext. */
#define FRAME_R8      40
#define FRAME_R9      48
#define FRAME_R10     56
#define FRAME_R11     64
#define FRAME_R12     72
#define FRAME_R13     80
#define FRAME_R14     88
#define FRAME_R15     96
#define FRAME_RDI     104
#define FRAME_RSI     112
#define FRAME_RBP     120
#define FRAME_RBX     128
#define FRAME_RDX     136
#define FRAME_RAX     144
#define FRAME_RCX     152
#define FRAME_RSP     160
#define FRAME_RIP     168
#define FRAME_FLAGS   176
#define FRAME_VECTORS 224
#define FRAME_BLOCKED 296

/* BOX_STATE. */
#define STATE_POSTED  1 /* the thread has something to say */
#define STATE_TAKEN   2 /* the answer may come soon */
#define STATE_BLOCKED 3 /* the answer will be a while */
#define STATE_REPLIED 4

/* BOX_ENTRY. */
#define ENTRY_PATCHED 1 /* a syscall, with the vector registers still live */
#define ENTRY_KICKED  2 /* interrupted on the way out */
#define ENTRY_SIGNAL  3
#define ENTRY_DONE    4 /* with a command other than resuming */

/* BOX_COMMAND. */
#define COMMAND_JUMP      1 /* resume, keeping the live vector registers */
#define COMMAND_SIGRETURN 2
#define COMMAND_SAVE      3
#define COMMAND_EXCHANGE  4

/* The stub's own calls carry this as their second argument, which tells them from a guest's calls of the
 * same number. It routes them and protects nothing: each is harmless in a guest's hands. */
#define STUB_MARK     0x676c6f7665626f78
#define DOORBELL_CALL 110 /* getppid, which the mapper's filter sends to the sentry's listener */

#define KICK_SIGNAL 10 /* SIGUSR1 */

/* The limit of this segment holds the number of the current core. */
#define CPU_SEGMENT 0x7b
#define CPU_MASK    0xfff

// clang-format on
