/* The array that presets.h declares. A file in presets/ needs a line here. */
    .macro preset name
    .section .rodata
1:  .asciz "@\name"
2:  .incbin "\name\().txt"
    .byte 0
    .section .data.rel.ro, "aw"
    .quad 1b, 2b
    .endm

    .section .data.rel.ro, "aw"
    .balign 8
    .globl presets
presets:
    preset pypi
    preset github
    preset huggingface
    .quad 0, 0

    .section .note.GNU-stack, "", @progbits
