#include "loader/elf.h"

#include <string.h>

enum { MAX_HEADER_TABLE_BYTES = 65536 };

/* No x86-64 process has addresses from here up. */
#define ADDRESS_CEILING ((guest_addr)1 << 47)

static const char truncated[] = "is a truncated ELF file";

static long read_at(struct caller *caller, struct file *file, void *to, size_t size, uint64_t offset)
{
    struct io io = io_local(caller, to, size);
    int64_t position = (int64_t)offset;
    while (io.remaining && TRY(file_read(file, &io, &position)) > 0)
        continue;
    return (long)(size - io.remaining);
}

static int refuse(const char **problem, const char *text)
{
    *problem = text;
    return -ENOEXEC;
}

static bool within(uint64_t start, uint64_t size, uint64_t limit)
{
    return size <= limit && start <= limit - size;
}

int program_head_read(struct caller *caller, struct file *file, struct program_head *head)
{
    *head = (struct program_head){0};
    head->size = (size_t)TRY(read_at(caller, file, head->bytes, sizeof head->bytes, 0));
    return 0;
}

bool elf_recognised(const struct program_head *head)
{
    return memcmp(head->bytes, ELFMAG, SELFMAG) == 0;
}

static const char *header_problem(const Elf64_Ehdr *header, uint64_t file_size)
{
    uint64_t table_size = header->e_phnum * sizeof(Elf64_Phdr);
    if (file_size < sizeof *header)
        return truncated;
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program, and only x86-64 programs can run";
    if (header->e_machine != EM_X86_64)
        return "is built for another processor, and only x86-64 programs can run";
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "is an ELF file but not a program";
    if (header->e_phentsize != sizeof(Elf64_Phdr) || !table_size || table_size > MAX_HEADER_TABLE_BYTES)
        return "has a malformed table of ELF segments";
    return within(header->e_phoff, table_size, file_size) ? NULL : truncated;
}

static const char *segment_problem(const Elf64_Phdr *segment, uint64_t file_size)
{
    if (segment->p_filesz && !within(segment->p_offset, segment->p_filesz, file_size))
        return truncated;
    if (segment->p_type == PT_INTERP)
        return NULL;
    if (segment->p_filesz > segment->p_memsz || !within(segment->p_vaddr, segment->p_memsz, ADDRESS_CEILING))
        return "has an ELF segment with an impossible size or address";
    if (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_BYTES)
        return "has a misaligned ELF segment";
    return NULL;
}

static void include_segment(struct elf *elf, const Elf64_Phdr *segment)
{
    elf->low = MIN(elf->low, PAGE_DOWN(segment->p_vaddr));
    elf->high = MAX(elf->high, PAGE_UP(segment->p_vaddr + segment->p_memsz));
    /* Linux ignores an alignment that is not a power of two. */
    if (!(segment->p_align & (segment->p_align - 1)))
        elf->alignment = MAX(elf->alignment, segment->p_align);
}

static const char *measure(struct elf *elf, uint64_t file_size)
{
    elf->low = ADDRESS_CEILING;
    elf->high = 0;
    elf->alignment = PAGE_BYTES;
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type != PT_LOAD && segment->p_type != PT_INTERP)
            continue;
        const char *problem = segment_problem(segment, file_size);
        if (problem)
            return problem;
        if (segment->p_type == PT_LOAD)
            include_segment(elf, segment);
    }
    return elf->low < elf->high ? NULL : "is an ELF file with nothing to load";
}

int elf_read(struct elf *elf, struct ledger *ledger, struct caller *caller, const struct program_head *head,
             const char **problem)
{
    if (!elf_recognised(head))
        return refuse(problem, "is not an ELF file");
    struct stat stat = {0};
    TRY(file_stat(elf->file, &stat));
    memcpy(&elf->header, head->bytes, sizeof elf->header);
    *problem = header_problem(&elf->header, (uint64_t)stat.st_size);
    if (*problem)
        return -ENOEXEC;

    size_t size = elf->header.e_phnum * sizeof *elf->segments;
    elf->segments = ledger_alloc(ledger, size);
    if (!elf->segments)
        return -ENOMEM;
    if ((size_t)TRY(read_at(caller, elf->file, elf->segments, size, elf->header.e_phoff)) < size)
        return refuse(problem, truncated);
    *problem = measure(elf, (uint64_t)stat.st_size);
    return *problem ? -ENOEXEC : 0;
}

const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++)
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    return NULL;
}

int elf_read_interpreter(const struct elf *elf, struct caller *caller, const Elf64_Phdr *segment,
                         char path[PATH_MAX], const char **problem)
{
    static const char malformed[] = "names its dynamic loader with a malformed path";
    size_t size = segment->p_filesz;
    if (size < 2 || size > PATH_MAX)
        return refuse(problem, malformed);
    if ((size_t)TRY(read_at(caller, elf->file, path, size, segment->p_offset)) < size)
        return refuse(problem, truncated);
    return path[size - 1] ? refuse(problem, malformed) : 0;
}

void elf_release(struct elf *elf, struct ledger *ledger)
{
    file_put(elf->file);
    ledger_free(ledger, elf->segments);
    *elf = (struct elf){0};
}
