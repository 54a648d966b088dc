/* The smallest useful ELF program, for tests to run or to damage. It exits with its argument count plus the
 * byte after its data, which is bss and so must be zero. */
#pragma once

#include <elf.h>
#include <stddef.h>

struct tiny_elf {
    Elf64_Ehdr header;
    Elf64_Phdr load, extra;
    char interpreter[32];
    unsigned char code[24];
    unsigned char past_the_data[8];
};

static inline struct tiny_elf tiny_elf(Elf64_Half type)
{
    Elf64_Addr base = type == ET_EXEC ? 0x400000 : 0;
    return (struct tiny_elf){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = type,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_entry = base + offsetof(struct tiny_elf, code),
                   .e_phoff = offsetof(struct tiny_elf, load),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .load = {.p_type = PT_LOAD,
                 .p_flags = PF_R | PF_W | PF_X,
                 .p_vaddr = base,
                 .p_filesz = offsetof(struct tiny_elf, past_the_data),
                 .p_memsz = 0x3000,
                 .p_align = 0x1000},
        .extra = {.p_type = PT_NULL,
                  .p_offset = offsetof(struct tiny_elf, interpreter),
                  .p_filesz = sizeof(((struct tiny_elf *)NULL)->interpreter)},
        .interpreter = "loader", /* takes effect when `extra` is made PT_INTERP */
        .code =
            {
                0x0f, 0xb6, 0x3d, 17, 0, 0, 0, /* movzbl past_the_data(%rip), %edi */
                0x03, 0x3c, 0x24,              /* add (%rsp), %edi */
                0xb8, 231, 0, 0, 0,            /* mov $SYS_exit_group, %eax */
                0x0f, 0x05,                    /* syscall */
            },
        .past_the_data = {100},
    };
}
