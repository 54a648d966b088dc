#include "sentry/stacks/unwind.h"

#include <libunwind.h>
#include <limits.h>
#include <stdio.h>

enum { MAX_READS = 100000, MAX_SYMBOL_BYTES = 12 * MIB };
#define CPU_ALLOWED (200 * MILLISECOND)

/* libunwind exports this for those who write accessors, and declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *state);

struct unwinding {
    const struct capture *capture;
    struct registers registers;
    unsigned reads;
    const struct image *loaded; /* whose symbols these are */
    struct symbols symbols;
};

/* Every loop in libunwind that a table can steer reads that table through here, so this ends them all. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *state)
{
    struct unwinding *unwinding = state;
    *value = 0;
    if (write || ++unwinding->reads > MAX_READS)
        return -UNW_EINVAL;
    return capture_read_word(unwinding->capture, address, value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *state)
{
    const struct registers *from = &((struct unwinding *)state)->registers;
    const uint64_t values[] = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
                               from->rbp, from->rsp, from->r8,  from->r9,  from->r10, from->r11,
                               from->r12, from->r13, from->r14, from->r15, from->rip};
    if (write || (size_t)number >= COUNT_OF(values))
        return -UNW_EBADREG;
    *value = values[number];
    return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info, int need_info,
                          void *state)
{
    /* Version 1, with the encodings that every x86-64 linker writes. The count and the entries follow. */
    enum { USUAL_HEADER = 0x3b031b01, COUNT_AT = 8, ENTRIES_AT = 12 };
    const struct capture *capture = ((struct unwinding *)state)->capture;
    const struct mapped_file *file = capture_file_at(capture, address);
    guest_addr index = file ? file->image->unwind_index : 0;
    uint64_t header, count;
    if (!index || !capture_read_word(capture, index, &header) || (uint32_t)header != USUAL_HEADER ||
        !capture_read_word(capture, index + COUNT_AT, &count))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = file->start,
        .end_ip = file->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index, .table_data = index + ENTRIES_AT, .table_len = (uint32_t)count},
    };
    return search_unwind_table(space, address, &table, info, need_info, state);
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *state)
{
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind's signature
static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *state)
{
    return -UNW_ENOINFO;
}

/* `inside` is an address within the frame's instruction, which a return address lies just after. */
static struct stack_frame describe(struct unwinding *unwinding, guest_addr address, guest_addr inside)
{
    struct stack_frame frame = {.place = address};
    const struct mapped_file *file = capture_file_at(unwinding->capture, inside);
    char path[PATH_MAX];
    long length = file ? file_name(file->image->file, path, sizeof path) : 0;
    if (length <= 0)
        return frame;
    const struct image *image = file->image;
    if (unwinding->loaded != image) {
        unwinding->loaded = image;
        symbols_free(&unwinding->symbols);
        if (!symbols_load(&unwinding->symbols, image, SHT_SYMTAB, MAX_SYMBOL_BYTES))
            symbols_load(&unwinding->symbols, image, SHT_DYNSYM, MAX_SYMBOL_BYTES);
    }
    frame.place -= image->bias;
    size_t kept = MIN((size_t)length, sizeof frame.file - 1);
    memcpy(frame.file, path + length - kept, kept);
    const char *name = symbols_function_at(&unwinding->symbols, inside - image->bias);
    memcpy(frame.function, name, strnlen(name, sizeof frame.function - 1));
    return frame;
}

/* After a call to a bad address, or in code with no file, the caller is often on top of the stack. */
static bool leave_unknown_code(struct unwinding *unwinding)
{
    const struct capture *capture = unwinding->capture;
    struct registers *registers = &unwinding->registers;
    uint64_t caller;
    if (capture_file_at(capture, registers->rip) || !capture_read_word(capture, registers->rsp, &caller) ||
        !capture_file_at(capture, caller))
        return false;
    registers->rip = caller - 1;
    registers->rsp += sizeof caller;
    return true;
}

void unwind_capture(const struct capture *capture, void (*visit)(void *state, const struct stack_frame *),
                    void *state)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = put_procedure,
                                        .get_dyn_info_list_addr = find_generated_code,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    unw_addr_space_t space = capture->has_registers ? unw_create_addr_space(&accessors, 0) : NULL;
    if (!space)
        return;
    nanoseconds deadline = clock_read(CLOCK_PROCESS_CPUTIME_ID) + CPU_ALLOWED;
    struct unwinding unwinding = {.capture = capture, .registers = capture->registers};
    struct stack_frame frame = describe(&unwinding, capture->registers.rip, capture->registers.rip);
    visit(state, &frame);
    int depth = 1;
    if (leave_unknown_code(&unwinding)) {
        frame = describe(&unwinding, unwinding.registers.rip + 1, unwinding.registers.rip);
        visit(state, &frame);
        depth++;
    }

    unw_cursor_t cursor;
    bool usable = !unw_init_remote(&cursor, space, &unwinding);
    for (; usable && depth < MAX_FRAMES_LISTED && clock_read(CLOCK_PROCESS_CPUTIME_ID) < deadline; depth++) {
        unw_word_t address;
        if (unw_step(&cursor) <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &address) || !address)
            break;
        frame = describe(&unwinding, address, address - (unw_is_signal_frame(&cursor) <= 0));
        visit(state, &frame);
    }
    symbols_free(&unwinding.symbols);
    unw_destroy_addr_space(space);
}
