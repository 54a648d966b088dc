/* Loading a program, and planning a patch in it. An input is a file, then after "~~~~" the one that every
 * interpreter's path leads to. Two bytes come first: the roll of the dice, and how much memory is left. */
#include "base/scope.h"
#include "loader/functions.h"
#include "loader/load.h"
#include "platform/trap/decode.h"
#include "platform/trap/trampoline.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/text.h"

#include <string.h>
#include <sys/random.h>

#define FLOOR ((guest_addr)0x10000)
#define LIMIT ((guest_addr)0x7f0000000000)
#define IMAGE ((guest_addr)0x7e0000000000)

struct input_file {
    struct file file;
    struct input bytes;
};

static struct {
    struct input_file program, helper;
    bool committed;
    unsigned reads;
    uint8_t roll;
} run;

/* A finding must replay, so the input rolls the loader's dice. */
ssize_t getrandom(void *buffer, size_t length, unsigned flags)
{
    memset(buffer, run.roll, length);
    return (ssize_t)length;
}

static long read_file(struct file *file, struct io *io, int64_t *position)
{
    struct input rest = CONTAINER_OF(file, struct input_file, file)->bytes;
    MUST(*position >= 0);
    input_take(&rest, (size_t)*position);
    long count = TRY(io_give(io, rest.data, rest.size));
    *position += count;
    return count;
}

static int stat_file(struct file *file, struct stat *stat)
{
    stat->st_size = (off_t)CONTAINER_OF(file, struct input_file, file)->bytes.size;
    return 0;
}

static void make_file(struct input_file *file, struct input bytes)
{
    static const struct file_ops ops = {.seekable = true, .read = read_file, .stat = stat_file};
    *file = (struct input_file){.bytes = bytes};
    file_init(&file->file, &ops, 0);
}

static int open_helper(struct caller *caller, const char *path, struct file **file)
{
    if (!run.helper.bytes.size)
        return -ENOENT;
    *file = file_get(&run.helper.file);
    return 0;
}

static bool fits(guest_addr start, size_t size)
{
    return start >= FLOOR && size <= LIMIT && start <= LIMIT - size;
}

static int map(struct load_target *target, const struct region *region)
{
    MUST(!run.committed && region->size && fits(region->start, region->size));
    MUST((region->start | region->size | region->offset) % PAGE_BYTES == 0);
    if (region->kind == REGION_FILE)
        MUST(region->offset + region->size <=
             PAGE_UP(CONTAINER_OF(region->file, struct input_file, file)->bytes.size));
    return 0;
}

static int commit(struct load_target *target)
{
    MUST(!run.committed);
    run.committed = true;
    return 0;
}

static int write_memory(struct load_target *target, guest_addr to, const void *from, size_t size)
{
    MUST(run.committed && fits(to, size));
    free(input_string((struct input){from, size})); /* so that ASan sees every byte read */
    return 0;
}

static int yield(struct caller *caller)
{
    return 0;
}

static void load(uint64_t memory)
{
    struct ledger ledger = {.limit = memory};
    struct caller caller = {.ops = &(struct caller_ops){.yield = yield}};
    struct program program = {&ledger, &caller, open_helper, "program", .stack_limit = 8 * MIB};
    struct load_target target = {map, commit, write_memory, FLOOR, LIMIT, .vdso_size = PAGE_BYTES};
    struct layout layout;
    int error = program_open(&program, &run.program.file);
    if (!error)
        error = program_load(&program, &target, &layout);
    if (!error)
        MUST(run.committed && layout.stack_pointer % 16 == 0 && fits(layout.stack_pointer, 1));
    MUST(error != -ENOEXEC || program.problem[0]);
    must_escape_well(program.problem);
    program_release(&program);
    MUST(!ledger.charged && run.program.file.refs.count == 1 && run.helper.file.refs.count == 1);
}

static size_t read_image(void *state, void *to, guest_addr from, size_t size)
{
    MUST(++run.reads < 30);
    struct input rest = run.program.bytes;
    input_take(&rest, from - IMAGE);
    struct input piece = input_take(&rest, size);
    memcpy(to, piece.data, piece.size);
    return piece.size;
}

/* An instruction needs its own bytes, all of them, and no others. */
static struct instruction decode(const uint8_t *code, size_t size)
{
    struct instruction instruction, alone;
    if (!decode_instruction(code, size, &instruction))
        return (struct instruction){0};
    size_t length = instruction.length;
    MUST(length && length <= MIN(size, 15) && !decode_instruction(code, length - 1, &alone));
    MUST(decode_instruction(code, length, &alone) && alone.length == length &&
         alone.kind == instruction.kind);
    MUST(instruction.kind != INSTRUCTION_RELATIVE || instruction.displacement_at + 4U <= length);
    return instruction;
}

/* The trampoline repeats each instruction from the jump to the site, aimed at what it was aimed at. */
static void plan_patch(struct input code, guest_addr address)
{
    const guest_addr trampoline = IMAGE + GIB;
    struct patch patch;
    decode(code.data, code.size);
    if (!patch_plan(code.data, code.size, address, trampoline, trampoline + MIB, &patch))
        return;
    size_t at = patch.place - address, copy = 0;
    MUST(patch.trampoline_bytes <= TRAMPOLINE_MAX_BYTES && at < code.size);
    MUST(decode(code.data + at, code.size - at).length >= JUMP_BYTES);
    while (at < code.size - 2) {
        struct instruction old = decode(code.data + at, code.size - at);
        struct instruction moved = decode(patch.trampoline + copy, patch.trampoline_bytes - copy);
        MUST(old.length && old.kind != INSTRUCTION_FIXED && moved.kind == old.kind);
        MUST(moved.condition == old.condition);
        at += old.length;
        copy += moved.length;
        if (old.kind == INSTRUCTION_PLAIN)
            MUST(!memcmp(code.data + at - old.length, patch.trampoline + copy - moved.length, old.length));
        else
            MUST(address + at + old.displacement == trampoline + copy + moved.displacement);
    }
    MUST(at == code.size - 2);
}

/* The first syscall instruction is taken for a hot one. With no tables, its function starts with the file. */
static void patch_first_site(struct input image)
{
    const uint8_t *site = memmem(image.data, image.size, "\x0f\x05", 2);
    if (!site)
        return;
    guest_addr address = IMAGE + (size_t)(site - image.data);
    long found = elf_function_start(read_image, NULL, IMAGE, address);
    MUST(found < 0 || (guest_addr)found <= address);
    guest_addr function = found >= (long)IMAGE && found <= (long)address ? (guest_addr)found : IMAGE;
    plan_patch((struct input){image.data + (function - IMAGE), address + 2 - function}, function);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    memset(&run, 0, sizeof run);
    run.roll = input_number(&input, 1);
    uint64_t memory = input_number(&input, 1) * 16;
    make_file(&run.program, input_until(&input, "~~~~"));
    make_file(&run.helper, input);
    load(memory ? memory : MIB);
    patch_first_site(run.program.bytes);
    return 0;
}
