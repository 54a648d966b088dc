/* The loader, on files held in memory and a target that checks what it is asked. */
#include "loader/functions.h"
#include "loader/load.h"
#include "tests/support/test.h"
#include "tests/support/tiny_elf.h"
#include "tests/unit/support/caller.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FLOOR ((guest_addr)0x10000)
#define LIMIT ((guest_addr)0x7f0000000000)

struct bytes_file {
    struct file file;
    const char *bytes;
    size_t size;
};

static long read_bytes(struct file *file, struct io *io, int64_t *position)
{
    const struct bytes_file *self = CONTAINER_OF(file, struct bytes_file, file);
    size_t start = MIN((size_t)*position, self->size);
    long count = TRY(io_give(io, self->bytes + start, self->size - start));
    *position += count;
    return count;
}

static int stat_bytes(struct file *file, struct stat *stat)
{
    stat->st_size = (off_t)CONTAINER_OF(file, struct bytes_file, file)->size;
    return 0;
}

static struct bytes_file bytes_file(const void *bytes, size_t size)
{
    static const struct file_ops ops = {.seekable = true, .read = read_bytes, .stat = stat_bytes};
    struct bytes_file made = {.bytes = bytes, .size = size};
    file_init(&made.file, &ops, 0);
    return made;
}

/* What the last call of `load` did. */
static struct {
    struct bytes_file helper;
    struct region regions[16];
    size_t region_count;
    int commits;
    uint64_t stack[32]; /* the first words of the last write */
    struct layout layout;
    char problem[PROGRAM_PROBLEM_BYTES];
} seen;

static void check_range(guest_addr start, size_t size)
{
    if (start < FLOOR || size > LIMIT || start > LIMIT - size)
        ck_abort_msg("%#lx + %#zx is outside the address space", start, size);
}

static int record_region(struct load_target *target, const struct region *region)
{
    check_range(region->start, region->size);
    if (!region->size || (region->start | region->size | region->offset) % PAGE_BYTES || seen.commits)
        ck_abort_msg("a region is empty, misaligned or late");
    seen.regions[seen.region_count++] = *region;
    return 0;
}

static int record_commit(struct load_target *target)
{
    seen.commits++;
    return 0;
}

static int record_write(struct load_target *target, guest_addr to, const void *from, size_t size)
{
    check_range(to, size);
    memcpy(seen.stack, from, MIN(size, sizeof seen.stack));
    return 0;
}

static int open_helper(struct caller *caller, const char *path, struct file **file)
{
    if (strcmp(path, "loader") != 0)
        return -ENOENT;
    *file = file_get(&seen.helper.file);
    return 0;
}

static int open_and_load(struct program *program, struct file *file)
{
    /* The loader reads pointers ahead, and the fake caller lets it. */
    const char *arguments[64] = {"name", "argument", NULL};
    const char *environment[64] = {"A=1", NULL};
    struct load_target target = {record_region, record_commit, record_write, FLOOR, LIMIT, .vdso_size = 1};
    TRY(program_copy_strings(program, ADDRESS_OF(arguments), ADDRESS_OF(environment)));
    TRY(program_open(program, file));
    return program_load(program, &target, &seen.layout);
}

static int load_within(const void *bytes, size_t size, uint64_t memory)
{
    struct tiny_elf helper = tiny_elf(ET_DYN);
    memset(&seen, 0, sizeof seen);
    seen.helper = bytes_file(&helper, sizeof helper);
    struct bytes_file file = bytes_file(bytes, size);
    struct ledger ledger = {.limit = memory};
    struct fake_caller caller = fake_caller();
    struct program program = {&ledger, &caller.caller, open_helper, "path", .stack_limit = 8 * MIB};

    int error = open_and_load(&program, &file.file);
    memcpy(seen.problem, program.problem, sizeof seen.problem);
    program_release(&program);
    if (ledger.charged || file.file.refs.count != 1 || seen.helper.file.refs.count != 1)
        ck_abort_msg("the loader kept memory or a file");
    return error;
}

static int load(const void *bytes, size_t size)
{
    return load_within(bytes, size, MIB);
}

static struct tiny_elf dynamic_program(void)
{
    struct tiny_elf elf = tiny_elf(ET_DYN);
    elf.extra.p_type = PT_INTERP;
    return elf;
}

static uint64_t auxiliary(uint64_t type)
{
    const Elf64_auxv_t *entry = seen.layout.auxiliary;
    while (entry->a_type && entry->a_type != type)
        entry++;
    return entry->a_un.a_val;
}

TEST(a_dynamic_program_starts_in_its_loader_near_the_top)
{
    struct tiny_elf elf = dynamic_program();
    ck_assert_int_eq(load(&elf, sizeof elf), 0);
    ck_assert_int_eq(seen.commits, 1);
    ck_assert_uint_eq(seen.layout.entry, auxiliary(AT_BASE) + elf.header.e_entry);
    ck_assert_uint_gt(auxiliary(AT_BASE), LIMIT - 3 * GIB / 2);
    ck_assert_uint_eq(auxiliary(AT_ENTRY) - auxiliary(AT_PHDR), elf.header.e_entry - elf.header.e_phoff);
    ck_assert_uint_gt(seen.layout.heap_start, auxiliary(AT_ENTRY));

    guest_addr strings = seen.layout.arguments_start;
    const uint64_t expected[] = {2, strings, strings + 5, 0, strings + 14, 0, AT_SYSINFO_EHDR};
    ck_assert_mem_eq(seen.stack, expected, sizeof expected);
    ck_assert_uint_eq(seen.layout.stack_pointer % 16, 0);
}
END_TEST

TEST(large_alignments_and_an_executable_stack_are_honoured)
{
    struct tiny_elf elf = tiny_elf(ET_DYN);
    elf.load.p_align = GIB;
    ck_assert_int_eq(load(&elf, sizeof elf), 0);
    ck_assert_uint_eq(seen.layout.entry % GIB, elf.header.e_entry);
    ck_assert(seen.regions[0].kind == REGION_STACK && !(seen.regions[0].protection & PROT_EXEC));

    elf.extra = (Elf64_Phdr){.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W | PF_X};
    ck_assert_int_eq(load(&elf, sizeof elf), 0);
    ck_assert((seen.regions[0].protection & PROT_EXEC) && seen.regions[0].size == 8 * MIB);
}
END_TEST

TEST(every_truncation_is_named)
{
    struct tiny_elf elf = dynamic_program();
    for (size_t size = SELFMAG; size < elf.load.p_filesz; size++) {
        ck_assert_int_eq(load(&elf, size), -ENOEXEC);
        ck_assert_str_eq(seen.problem, "it is a truncated ELF file");
    }
}
END_TEST

#define REFUSES(type, field, value, words)                              \
    do {                                                                \
        struct tiny_elf damaged = tiny_elf(type);                       \
        damaged.field = (value);                                        \
        ck_assert_int_eq(load(&damaged, sizeof damaged), -ENOEXEC);     \
        ck_assert_msg(strstr(seen.problem, words), "%s", seen.problem); \
    } while (0)

TEST(malformed_files_are_refused_with_a_reason)
{
    REFUSES(ET_EXEC, header.e_machine, EM_AARCH64, "another processor");
    REFUSES(ET_EXEC, header.e_ident[EI_CLASS], ELFCLASS32, "32-bit");
    REFUSES(ET_EXEC, header.e_type, ET_REL, "not a program");
    REFUSES(ET_EXEC, header.e_phnum, 0, "malformed table");
    REFUSES(ET_EXEC, header.e_entry, 0, "no entry point");
    REFUSES(ET_EXEC, load.p_type, PT_NOTE, "nothing to load");
    REFUSES(ET_EXEC, load.p_memsz, 1, "impossible size");
    REFUSES(ET_EXEC, load.p_vaddr, 0x400001, "misaligned");
    REFUSES(ET_EXEC, load.p_vaddr, 0, "do not fit");
    REFUSES(ET_EXEC, load.p_vaddr, LIMIT, "do not fit");
    REFUSES(ET_DYN, load.p_memsz, LIMIT, "do not fit");
    REFUSES(ET_DYN, load.p_align, (uint64_t)1 << 63, "do not fit");
}
END_TEST

TEST(no_damage_leads_outside_the_address_space)
{
    static const uint64_t values[] = {0,     1,         PAGE_BYTES,  LIMIT - PAGE_BYTES,
                                      LIMIT, INT64_MAX, -PAGE_BYTES, -1};
    int loaded = 0;
    srand48(1);
    for (int round = 0; round < 20000; round++) {
        struct tiny_elf elf = round % 2 ? dynamic_program() : tiny_elf(ET_EXEC);
        for (int i = 0; i < 2; i++) {
            size_t word = (size_t)lrand48() % (offsetof(struct tiny_elf, code) / sizeof *values);
            memcpy((char *)&elf + word * sizeof *values, &values[lrand48() % COUNT_OF(values)],
                   sizeof *values);
        }
        loaded += !load(&elf, sizeof elf);
    }
    ck_assert_int_gt(loaded, 1000);
}
END_TEST

TEST(a_shortage_of_memory_at_any_point_leaks_nothing)
{
    static const char script[] = "#!loader -x\n";
    uint64_t memory = 0;
    while (load_within(script, sizeof script, memory) == -ENOMEM)
        memory += 32;
    ck_assert_uint_gt(memory, 0);
    ck_assert_uint_eq(seen.stack[0], 4);
}
END_TEST

static size_t read_own_memory(void *state, void *to, guest_addr from, size_t size)
{
    int *reads_left = state;
    return (*reads_left)-- > 0 ? (memcpy(to, (const void *)from, size), size) : 0;
}

TEST(a_function_of_libc_is_found_from_inside_it)
{
    guest_addr function = ADDRESS_OF(dlsym(RTLD_DEFAULT, "lcong48_r"));
    Dl_info library;
    ck_assert(dladdr((void *)function, &library));
    guest_addr image = ADDRESS_OF(library.dli_fbase);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){12}, image, function), function);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){12}, image, function + 9), function);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){12}, image, image), -ENOENT);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){12}, image, image + GIB), -ENOENT);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){4}, image, function), -EFAULT);
    ck_assert_int_eq(elf_function_start(read_own_memory, &(int){12}, image + 1, function), -ENOEXEC);
}
END_TEST
