/* ELF files: reading and checking their headers. Once elf_read has succeeded, every segment lies within the
 * file, and no sum of an address and a size can overflow. */
#pragma once

#include "fs/file.h"

#include <elf.h>
#include <limits.h>

/* How much of a file is read to tell what it is. It also bounds a #! line. */
enum { PROGRAM_HEAD_BYTES = 256 };

struct program_head {
    char bytes[PROGRAM_HEAD_BYTES]; /* padded with zeros */
    size_t size;
};

/* A zeroed one is empty. */
struct elf {
    struct file *file; /* one reference */
    Elf64_Ehdr header;
    Elf64_Phdr *segments; /* header.e_phnum of them, charged to the ledger */
    guest_addr low, high; /* the pages that it loads to, before relocation */
    uint64_t alignment;
};

int program_head_read(struct caller *caller, struct file *file, struct program_head *head);

bool elf_recognised(const struct program_head *head);

/* `head` is that of `elf->file`. With -ENOEXEC, `*problem` completes the phrase "the file ...". */
int elf_read(struct elf *elf, struct ledger *ledger, struct caller *caller, const struct program_head *head,
             const char **problem);

/* The first segment of this type, or NULL. */
const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type);

/* Reads the path in a PT_INTERP segment. Errors are as for elf_read. */
int elf_read_interpreter(const struct elf *elf, struct caller *caller, const Elf64_Phdr *segment,
                         char path[PATH_MAX], const char **problem);

void elf_release(struct elf *elf, struct ledger *ledger);
