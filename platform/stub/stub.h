/* The stub is the only code of ours inside a guest process. These are the pages that it shares with the
 * sentry. The board and the order pages are read-only there. A mailbox is the guest's to scribble on. */
#pragma once

#include "platform/platform.h"
#include "platform/stub/layout.h"

#include <linux/filter.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/ucontext.h>

/* Facts for every thread of the sandbox. */
struct board {
    _Atomic int32_t sentry_cpu; /* where the sentry watches the mailboxes, or -1 if it needs the doorbell */
    uint32_t spins;             /* how long to wait for an answer before ringing */
    _Alignas(64) uint32_t listener; /* whether there is one; without it a mapper reports by int3 */
    uint32_t fsgsbase;
    uint64_t vector_features; /* 0 without XSAVE */
    struct sock_fprog filter; /* for guest threads */
    struct sock_filter instructions[64];
    _Alignas(64) uint32_t answers; /* whether the stub may answer a call that needs no trip */
    uint32_t nice;                 /* for the next new thread, or 0 */
    _Alignas(64) _Atomic uint64_t tree_version;
    _Alignas(2048) _Atomic uint32_t sleepers[SLEEPER_BUCKETS]; /* see platform_count_sleepers */
    _Alignas(4096) struct prefetch prefetches[SYSCALL_LIMIT][PREFETCHES_PER_CALL];
};

struct order {
    uint64_t number, arguments[6];
    guest_addr child; /* for a clone: the new thread's slot, or the new process's order page */
};

/* The mapper runs the list whenever `sequence` changes, up to the first failure. */
struct order_page {
    _Atomic uint64_t sequence;
    uint64_t count;
    char data[ORDERS_LIST - 16]; /* what pointer arguments point to */
    struct order list[(PAGE_BYTES - ORDERS_LIST) / ORDER_BYTES];
};

struct window {
    guest_addr address;
    uint64_t size;
};

/* The part of the host's struct ucontext that rt_sigreturn reads. */
struct host_frame {
    uint64_t flags, link;
    stack_t stack;
    uint64_t registers[NGREG];
    guest_addr vectors;
    uint64_t reserved[8], blocked;
};

struct mailbox {
    _Atomic uint32_t state;
    uint32_t entry, cpu;
    _Atomic uint32_t sleeping;
    uint32_t command, write_bytes;
    int64_t number;
    struct window windows[PREFETCHES_PER_CALL];
    uint64_t fs_base, set_fs_base;
    struct host_frame frame;
    struct {
        int32_t signal, error, code, padding;
        guest_addr address;
        int32_t syscall;
        uint32_t architecture;
    } siginfo;
    struct {
        guest_addr address;
        uint32_t expected, desired, faulted;
    } exchange;
    _Alignas(64) guest_addr self;
    uint64_t kicked;
    int32_t pid, tid;
    uint32_t sit_out, misses; /* the stub's own: futex waits not to linger at, now and after the next miss */
    _Alignas(64) struct {
        _Atomic uint64_t state;
        _Atomic uint32_t size;
        int32_t fd;
        _Atomic uint32_t kind; /* written after the size, and read before it */
        int64_t position;
        struct stat status;
    } loan;
    _Alignas(1024) char answer[2048]; /* where the mapper's calls put their results */
};

/* See context_quote. A hash of the flags and the path chooses its place in a table. */
struct quote {
    uint64_t tree_version;
    int32_t flags, result;
    struct stat status;
    char path[QUOTE_PATH_BYTES];
};

#define SAME_PLACE(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), #member)
SAME_PLACE(board, sentry_cpu, BOARD_SENTRY_CPU);
SAME_PLACE(board, spins, BOARD_SPINS);
SAME_PLACE(board, listener, BOARD_LISTENER);
SAME_PLACE(board, fsgsbase, BOARD_FSGSBASE);
SAME_PLACE(board, vector_features, BOARD_FEATURES);
SAME_PLACE(board, filter, BOARD_FILTER);
SAME_PLACE(board, answers, BOARD_ANSWERS);
SAME_PLACE(board, nice, BOARD_NICE);
SAME_PLACE(board, tree_version, BOARD_TREE_VERSION);
SAME_PLACE(board, sleepers, BOARD_SLEEPERS);
SAME_PLACE(board, prefetches, BOARD_PREFETCHES);
SAME_PLACE(order, child, ORDER_CHILD);
SAME_PLACE(order_page, count, ORDERS_COUNT);
SAME_PLACE(order_page, list, ORDERS_LIST);
SAME_PLACE(host_frame, registers[REG_R8], FRAME_R8);
SAME_PLACE(host_frame, registers[REG_EFL], FRAME_FLAGS);
SAME_PLACE(host_frame, vectors, FRAME_VECTORS);
SAME_PLACE(host_frame, blocked, FRAME_BLOCKED);
SAME_PLACE(mailbox, entry, BOX_ENTRY);
SAME_PLACE(mailbox, cpu, BOX_CPU);
SAME_PLACE(mailbox, sleeping, BOX_SLEEPING);
SAME_PLACE(mailbox, command, BOX_COMMAND);
SAME_PLACE(mailbox, write_bytes, BOX_WRITES);
SAME_PLACE(mailbox, number, BOX_NUMBER);
SAME_PLACE(mailbox, windows, BOX_WINDOWS);
SAME_PLACE(mailbox, fs_base, BOX_FS_BASE);
SAME_PLACE(mailbox, set_fs_base, BOX_SET_FS);
SAME_PLACE(mailbox, frame, BOX_FRAME);
SAME_PLACE(mailbox, siginfo, BOX_SIGINFO);
SAME_PLACE(mailbox, exchange, BOX_EXCHANGE);
SAME_PLACE(mailbox, self, BOX_SELF);
SAME_PLACE(mailbox, kicked, BOX_KICKED);
SAME_PLACE(mailbox, loan, BOX_LOAN);
SAME_PLACE(mailbox, loan.size, BOX_LOAN_SIZE);
SAME_PLACE(mailbox, loan.fd, BOX_LOAN_FD);
SAME_PLACE(mailbox, loan.kind, BOX_LOAN_KIND);
SAME_PLACE(mailbox, loan.position, BOX_LOAN_POSITION);
SAME_PLACE(mailbox, loan.status, BOX_LOAN_STATUS);
SAME_PLACE(mailbox, pid, BOX_PID);
SAME_PLACE(mailbox, tid, BOX_TID);
SAME_PLACE(mailbox, sit_out, BOX_SIT_OUT);
SAME_PLACE(mailbox, misses, BOX_MISSES);
SAME_PLACE(quote, flags, QUOTE_FLAGS);
SAME_PLACE(quote, result, QUOTE_RESULT);
SAME_PLACE(quote, status, QUOTE_STATUS);
SAME_PLACE(quote, path, QUOTE_PATH);
_Static_assert(sizeof(struct quote) == QUOTE_BYTES && sizeof(struct stat) == STATUS_BYTES, "quote");
_Static_assert(SLOT_QUOTES + 2 * QUOTE_TABLE == SLOT_LOAN, "quotes");
_Static_assert(sizeof(struct board) == BOARD_BYTES, "board");
_Static_assert(sizeof(struct order_page) == PAGE_BYTES, "order page");
_Static_assert(sizeof(struct mailbox) <= SLOT_VECTORS, "mailbox");
_Static_assert(KICK_SIGNAL == SIGUSR1, "kick");

/* Labels in the sentry's copy of the stub, which is data there. */
extern const char stub_start[], stub_end[];
extern const char stub_mapper[], stub_patched_entry[], stub_signal_entry[], stub_sigreturn[], stub_exchange[];

/* Reads a field that the guest may be changing, once. */
#define READ_ONCE(field) (*(const volatile __typeof__(field) *)&(field))
