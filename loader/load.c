#include "loader/load.h"

#include "loader/stack.h"

#include <sys/mman.h>
#include <sys/random.h>

/* How far each part may be moved at random. */
#define STACK_SPREAD (128 * MIB)
#define MMAP_SPREAD (256 * MIB)
#define PROGRAM_SPREAD (1024 * GIB)
#define HEAP_SPREAD (32 * MIB)

/* The least free stack that a program starts with. */
#define STACK_HEADROOM (128 * KIB)

struct dice {
    uint64_t stack, mmap, program, heap;
    struct stack_facts facts;
};

struct loading {
    struct program *program;
    struct load_target *target;
    struct layout *layout;
    guest_addr lowest; /* of what has been placed from the top down */
};

/* An ELF file, and what is added to its addresses. */
struct image {
    const struct elf *elf;
    uint64_t bias;
};

static uint64_t random_pages(uint64_t roll, uint64_t spread)
{
    return PAGE_DOWN(roll % spread);
}

static int protection_of(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static int map_segment(struct load_target *target, const struct image *image, const Elf64_Phdr *segment)
{
    guest_addr address = image->bias + segment->p_vaddr;
    guest_addr start = PAGE_DOWN(address);
    guest_addr file_end = segment->p_filesz ? PAGE_UP(address + segment->p_filesz) : start;
    guest_addr end = PAGE_UP(address + segment->p_memsz);
    int protection = protection_of(segment);
    if (file_end > start)
        TRY(target->map(target, &(struct region){REGION_FILE, start, file_end - start, protection,
                                                 image->elf->file, PAGE_DOWN(segment->p_offset)}));
    if (end == file_end)
        return 0;
    return target->map(target, &(struct region){.kind = REGION_ZEROS,
                                                .start = file_end,
                                                .size = end - file_end,
                                                .protection = protection | PROT_READ | PROT_WRITE});
}

/* The page in which a segment's data ends also holds whatever follows it in the file. */
static int clear_tail(struct load_target *target, const struct image *image, const Elf64_Phdr *segment)
{
    static const char zeros[PAGE_BYTES];
    guest_addr tail = image->bias + segment->p_vaddr + segment->p_filesz;
    if (!segment->p_filesz || segment->p_memsz == segment->p_filesz || !(segment->p_flags & PF_W))
        return 0;
    return target->write(target, tail, zeros, PAGE_UP(tail) - tail);
}

static int for_each_segment(struct load_target *target, const struct image *image,
                            int (*step)(struct load_target *, const struct image *, const Elf64_Phdr *))
{
    for (size_t i = 0; i < image->elf->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &image->elf->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_memsz)
            TRY(step(target, image, segment));
    }
    return 0;
}

/* Maps the image so that its lowest page is at `start`, which may have wrapped around. */
static int map_image(struct loading *loading, struct image *image, guest_addr start)
{
    const struct elf *elf = image->elf;
    if (start < loading->target->floor || start > loading->lowest ||
        elf->high - elf->low > loading->lowest - start)
        return program_fail(loading->program, -ENOEXEC, "its ELF segments do not fit in the address space");
    image->bias = start - elf->low;
    if (elf->header.e_entry < elf->low || elf->header.e_entry >= elf->high)
        return program_fail(loading->program, -ENOEXEC, "it has no entry point; is it a library?");
    return for_each_segment(loading->target, image, map_segment);
}

/* The highest start, up to `start`, that keeps the segments' alignment. */
static guest_addr align_start(const struct elf *elf, guest_addr start)
{
    return ((start - elf->low) & ~(elf->alignment - 1)) + elf->low;
}

static int map_like_a_library(struct loading *loading, struct image *image)
{
    const struct elf *elf = image->elf;
    if (elf->header.e_type == ET_EXEC)
        return map_image(loading, image, elf->low);
    guest_addr start = align_start(elf, loading->lowest - (elf->high - elf->low));
    TRY(map_image(loading, image, start));
    loading->lowest = start;
    return 0;
}

static int map_executable(struct loading *loading, struct image *image, const struct dice *dice)
{
    const struct elf *elf = image->elf;
    guest_addr limit = loading->target->limit;
    guest_addr middle =
        PAGE_DOWN(limit / 3 * 2) + random_pages(dice->program, MIN(PROGRAM_SPREAD, limit / 8));
    bool movable = elf->header.e_type == ET_DYN;
    bool among_libraries = movable && !loading->program->interpreter.file;
    if (among_libraries)
        TRY(map_like_a_library(loading, image));
    else
        TRY(map_image(loading, image, movable ? align_start(elf, middle) : elf->low));

    guest_addr end = among_libraries ? middle : image->bias + elf->high;
    loading->layout->heap_start = end + PAGE_BYTES + random_pages(dice->heap, HEAP_SPREAD);
    return 0;
}

static int map_stack(struct loading *loading, const struct dice *dice)
{
    const struct program *program = loading->program;
    const Elf64_Phdr *wish = elf_segment(&program->executable, PT_GNU_STACK);
    size_t least = PAGE_UP(stack_initial_size(program)) + STACK_HEADROOM;
    size_t size = MAX(PAGE_DOWN(MIN(program->stack_limit, STACK_ROOM)), least);
    guest_addr top = loading->target->limit - PAGE_BYTES - random_pages(dice->stack, STACK_SPREAD);

    loading->layout->stack_top = top;
    loading->lowest = top - STACK_ROOM - STACK_GUARD - random_pages(dice->mmap, MMAP_SPREAD);
    loading->layout->mmap_top = loading->lowest;
    int protection = PROT_READ | PROT_WRITE | (wish ? protection_of(wish) : 0);
    struct region stack = {.kind = REGION_STACK, .start = top - size, .size = size, .protection = protection};
    return loading->target->map(loading->target, &stack);
}

static int map_vdso(struct loading *loading, struct stack_facts *facts)
{
    size_t size = PAGE_UP(loading->target->vdso_size);
    loading->lowest -= size;
    facts->vdso = loading->lowest;
    struct region vdso = {
        .kind = REGION_VDSO, .start = facts->vdso, .size = size, .protection = PROT_READ | PROT_EXEC};
    return loading->target->map(loading->target, &vdso);
}

/* Where the table of segments is in memory, before relocation. */
static guest_addr headers_address(const struct elf *elf)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t distance = elf->header.e_phoff - segment->p_offset;
        if (segment->p_type == PT_LOAD && distance < segment->p_filesz)
            return segment->p_vaddr + distance;
    }
    return 0;
}

int program_load(struct program *program, struct load_target *target, struct layout *layout)
{
    struct dice dice;
    if (getrandom(&dice, sizeof dice, 0) != sizeof dice)
        return -EAGAIN;
    struct loading loading = {.program = program, .target = target, .layout = layout};
    struct image executable = {.elf = &program->executable};
    struct image interpreter = {.elf = &program->interpreter};
    struct stack_facts *facts = &dice.facts;

    TRY(map_stack(&loading, &dice));
    TRY(map_vdso(&loading, facts));
    TRY(map_executable(&loading, &executable, &dice));
    if (program->interpreter.file)
        TRY(map_like_a_library(&loading, &interpreter));
    TRY(target->commit(target));
    TRY(for_each_segment(target, &executable, clear_tail));
    TRY(for_each_segment(target, &interpreter, clear_tail));

    facts->headers = executable.bias + headers_address(executable.elf);
    facts->entry = executable.bias + executable.elf->header.e_entry;
    facts->interpreter = interpreter.bias;
    layout->entry =
        program->interpreter.file ? interpreter.bias + interpreter.elf->header.e_entry : facts->entry;
    return stack_write(program, facts, target, layout);
}
