/* Lays an opened program out in an empty address space. From the top down, each after a random gap:
 *
 *   the stack, and room for it to be enlarged
 *   the vDSO, the dynamic loader or a static position-independent program, then whatever mmap places
 *   a position-independent program and its heap, two thirds of the way up
 *
 * A program with fixed addresses goes where it asks, with its heap after it. */
#pragma once

#include "loader/program.h"

/* A stack never grows past this, whatever RLIMIT_STACK says. It is what keeps the first libraries close
 * enough to the top for their syscalls to be patched. */
#define STACK_ROOM GIB
#define STACK_GUARD MIB

enum { AUXILIARY_ENTRIES = 21 };

enum region_kind { REGION_FILE, REGION_ZEROS, REGION_STACK, REGION_VDSO };

/* Private pages, which replace whatever was there. */
struct region {
    enum region_kind kind;
    guest_addr start;
    size_t size;
    int protection;
    struct file *file; /* borrowed, for REGION_FILE */
    uint64_t offset;
};

/* The address space and the machine, as the loader sees them. It maps, commits once, then writes. */
struct load_target {
    int (*map)(struct load_target *target, const struct region *region);
    int (*commit)(struct load_target *target);
    int (*write)(struct load_target *target, guest_addr to, const void *from, size_t size);

    guest_addr floor, limit; /* every region lies between them */
    size_t vdso_size;
    uint64_t capabilities[2]; /* AT_HWCAP and AT_HWCAP2 */
    size_t signal_frame_size;
};

/* Where things went. */
struct layout {
    guest_addr entry, stack_pointer, stack_top;
    guest_addr heap_start;
    guest_addr mmap_top; /* mmap looks for room from here down */
    guest_addr arguments_start, arguments_end, environment_start, environment_end;
    Elf64_auxv_t auxiliary[AUXILIARY_ENTRIES];
};

/* On failure the address space is of no use, and `program->problem` may name the cause. */
int program_load(struct program *program, struct load_target *target, struct layout *layout);
