#include "sentry/stacks/image.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SEGMENTS = 64, MAX_SECTIONS = 256 };

static int never_block(struct caller *caller, nanoseconds deadline)
{
    return -EINTR;
}

static int never_yield(struct caller *caller)
{
    return 0;
}

bool image_read(const struct image *image, void *to, size_t size, uint64_t offset)
{
    static const struct caller_ops ops = {.block = never_block, .yield = never_yield};
    if (offset > INT64_MAX - size)
        return false;
    struct caller caller = {.ops = &ops};
    struct io io = io_local(&caller, to, size);
    int64_t position = (int64_t)offset;
    while (io.remaining && file_read(image->file, &io, &position) > 0)
        continue;
    return !io.remaining;
}

bool image_open(struct image *image, struct file *file, guest_addr start)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    *image = (struct image){.file = file, .start = start};
    if (file_type(file) != S_IFREG || !image_read(image, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !image_read(image, segments, header.e_phnum * sizeof *segments, header.e_phoff))
        return false;

    uint64_t index = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_GNU_EH_FRAME)
            index = segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (!image->span)
            image->bias = start - (segment->p_vaddr - segment->p_offset);
        image->span = image->bias + segment->p_vaddr + segment->p_memsz - start;
    }
    image->unwind_index = index ? image->bias + index : 0;
    image->sections_at = header.e_shoff;
    image->section_count = MIN(header.e_shnum, MAX_SECTIONS);
    file_get(file);
    return true;
}

void image_close(struct image *image)
{
    file_put(TAKE(image->file));
}

/* With a NUL after it. */
static void *read_section(const struct image *image, const Elf64_Shdr *section, size_t max_bytes)
{
    char *bytes = section->sh_size <= max_bytes ? calloc(1, section->sh_size + 1) : NULL;
    if (bytes && !image_read(image, bytes, section->sh_size, section->sh_offset))
        free(TAKE(bytes));
    return bytes;
}

bool symbols_load(struct symbols *symbols, const struct image *image, uint32_t type, size_t max_bytes)
{
    Elf64_Shdr sections[MAX_SECTIONS];
    if (!image_read(image, sections, image->section_count * sizeof *sections, image->sections_at))
        return false;
    for (const Elf64_Shdr *table = sections; table < sections + image->section_count; table++) {
        if (table->sh_type != type || table->sh_link >= image->section_count)
            continue;
        symbols->entries = read_section(image, table, max_bytes / 2);
        symbols->names = read_section(image, &sections[table->sh_link], max_bytes / 2);
        symbols->count = table->sh_size / sizeof *symbols->entries;
        symbols->names_size = sections[table->sh_link].sh_size;
        if (!symbols->entries || !symbols->names)
            symbols_free(symbols);
        break;
    }
    return symbols->entries != NULL;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->entries);
    free(symbols->names);
    *symbols = (struct symbols){0};
}

/* Empty for one that the file does not define. */
static const char *name_of(const struct symbols *symbols, const Elf64_Sym *entry)
{
    bool named = entry->st_shndx != SHN_UNDEF && entry->st_name < symbols->names_size;
    return named ? symbols->names + entry->st_name : "";
}

uint64_t symbols_address(const struct symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (!strcmp(name_of(symbols, &symbols->entries[i]), name))
            return symbols->entries[i].st_value;
    return 0;
}

/* Of several names for one function, the shortest is usually the public one. */
const char *symbols_function_at(const struct symbols *symbols, uint64_t address)
{
    enum { LONGEST_COMPARED = 64 };
    const char *best = "";
    for (size_t i = 0; i < symbols->count; i++) {
        const Elf64_Sym *entry = &symbols->entries[i];
        if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || address - entry->st_value >= entry->st_size)
            continue;
        const char *name = name_of(symbols, entry);
        if (!*best || (*name && strnlen(name, LONGEST_COMPARED) < strnlen(best, LONGEST_COMPARED)))
            best = name;
    }
    return best;
}
