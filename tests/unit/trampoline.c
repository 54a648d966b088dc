/* Decoding instructions, and planning the patch of a call site. */
#include "platform/trap/trampoline.h"
#include "platform/trap/decode.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CODE = 0x100000, TRAMPOLINE = 0x200000, STUB = 0x300000 };

#define PLAN(patch, text) patch_plan((const uint8_t *)(text), sizeof(text) - 1, CODE, TRAMPOLINE, STUB, patch)

/* Where the 32-bit displacement that ends at `end` leads, for code at `base`. */
static guest_addr target_of(const uint8_t *code, size_t end, guest_addr base)
{
    int32_t displacement;
    memcpy(&displacement, code + end - sizeof displacement, sizeof displacement);
    return base + end + displacement;
}

TEST(the_load_of_the_number_becomes_the_jump)
{
    struct patch patch;
    ck_assert(PLAN(&patch, "\x49\x89\xca"
                           "\xb8\x27\0\0\0"
                           "\x0f\x05"));
    ck_assert_uint_eq(patch.place, CODE + 3);
    ck_assert_uint_eq(target_of(patch.jump, 5, patch.place), TRAMPOLINE);
    ck_assert_uint_eq(patch.trampoline_bytes, 17);
    ck_assert_mem_eq(patch.trampoline, "\xb8\x27\0\0\0\x48\x8d\x0d", 8);
    ck_assert_uint_eq(target_of(patch.trampoline, 12, TRAMPOLINE), CODE + 10);
    ck_assert_uint_eq(target_of(patch.trampoline, 17, TRAMPOLINE), STUB);
}

TEST(moved_instructions_keep_their_targets)
{
    /* cmpb $0, 0x1000(%rip); je +0x17; xor %eax, %eax; syscall */
    struct patch patch;
    ck_assert(PLAN(&patch, "\x80\x3d\0\x10\0\0\0"
                           "\x74\x17"
                           "\x31\xc0"
                           "\x0f\x05"));
    ck_assert_uint_eq(patch.place, CODE);
    ck_assert_uint_eq(target_of(patch.trampoline, 6, TRAMPOLINE) + 1, CODE + 7 + 0x1000);
    ck_assert_mem_eq(patch.trampoline + 7, "\x0f\x84", 2);
    ck_assert_uint_eq(target_of(patch.trampoline, 13, TRAMPOLINE), CODE + 9 + 0x17);
}

TEST(bytes_that_only_look_like_a_load_are_not_taken_for_one)
{
    /* movabs $0x27b8000000, %rdi; syscall */
    struct patch patch;
    ck_assert(PLAN(&patch, "\x48\xbf\0\0\0\xb8\x27\0\0\0"
                           "\x0f\x05"));
    ck_assert_uint_eq(patch.place, CODE);
}

TEST(doubtful_sites_are_left_alone)
{
    struct patch patch;
    ck_assert(!PLAN(&patch, "\x31\xc0\x0f\x05"));                   /* nothing long enough */
    ck_assert(!PLAN(&patch, "\xb8\x27\0\0\0\xe8\0\0\0\0\x0f\x05")); /* a call in between */
    ck_assert(!PLAN(&patch, "\xb8\x27\0\0\0\xb8\0\0\x0f\x05"));     /* inside an immediate */
    ck_assert(!PLAN(&patch, "\xc5\xf8\x77\xb8\x27\0\0\0\x0f\x05")); /* an unknown instruction */
    ck_assert(!PLAN(&patch, "\xb8\x27\0\0\0\xcd\x80"));             /* not a syscall */
    ck_assert(!PLAN(&patch, "\x05"));
    ck_assert(!patch_plan((const uint8_t *)"\xb8\x27\0\0\0\x0f\x05", 7, CODE, 1UL << 32, STUB, &patch));
}

TEST(every_length_in_the_c_library_is_objdumps)
{
    // NOLINTNEXTLINE(cert-env33-c): a fixed command
    FILE *listing =
        popen("objdump -d --insn-width=15 --stop-address=0x90000 /lib/x86_64-linux-gnu/libc.so.6", "r");
    ck_assert_ptr_nonnull(listing);
    size_t decoded = 0;
    for (char line[512]; fgets(line, sizeof line, listing);) {
        char *bytes = strstr(line, ":\t"), *text = bytes ? strchr(bytes + 2, '\t') : NULL;
        if (!text)
            continue;
        *text++ = 0;
        uint8_t code[15] = {0};
        size_t length = 0;
        for (char *word = strtok(bytes + 2, " "); word; word = strtok(NULL, " "))
            code[length++] = strtoul(word, NULL, 16);
        struct instruction instruction;
        /* objdump joins FWAIT to the next instruction, and cuts the last one short. */
        if (code[0] == 0x9b || strstr(text, ".byte") || !decode_instruction(code, sizeof code, &instruction))
            continue;
        bool leaves =
            strstr(text, "call ") == text || strstr(text, "jmp ") == text || strstr(text, "ret") == text;
        bool relative = strstr(text, "(%rip)") != NULL;
        if (instruction.length != length || (leaves && instruction.kind != INSTRUCTION_FIXED) ||
            (relative && instruction.kind == INSTRUCTION_PLAIN))
            ck_abort_msg("misread: %s", text);
        decoded++;
    }
    ck_assert_int_eq(pclose(listing), 0);
    ck_assert_uint_gt(decoded, 50000);
}
