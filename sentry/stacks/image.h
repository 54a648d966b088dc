/* An ELF file that a guest has mapped. It is read from the file, and nothing in it is trusted. */
#pragma once

#include "fs/file.h"

#include <elf.h>

struct image {
    struct file *file;  /* one reference */
    const void *object; /* see struct backing */
    guest_addr start;
    uint64_t span;
    uint64_t bias;           /* from an address as linked to the same in memory */
    guest_addr unwind_index; /* .eh_frame_hdr, or 0 */
    uint64_t sections_at;
    unsigned section_count;
};

/* `start` is where its header is mapped. False if it is not an ELF file. */
bool image_open(struct image *image, struct file *file, guest_addr start);
void image_close(struct image *image);

bool image_read(const struct image *image, void *to, size_t size, uint64_t offset);

/* A zeroed one is empty. */
struct symbols {
    Elf64_Sym *entries;
    char *names;
    size_t count, names_size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if the table is missing, damaged, or over `max_bytes`. */
bool symbols_load(struct symbols *symbols, const struct image *image, uint32_t type, size_t max_bytes);
void symbols_free(struct symbols *symbols);

/* These take and give addresses as linked. Each gives 0 or "" if there is no such symbol. */
uint64_t symbols_address(const struct symbols *symbols, const char *name);
const char *symbols_function_at(const struct symbols *symbols, uint64_t address);
