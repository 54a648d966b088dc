/* The array that sources.h declares. A file in standby/ needs a line here. */
    .macro source name
    .section .rodata
1:  .asciz "\name"
2:  .incbin "\name"
    .byte 0
    .section .data.rel.ro, "aw"
    .quad 1b, 2b
    .endm

    .section .data.rel.ro, "aw"
    .balign 8
    .globl standby_sources
    .hidden standby_sources
standby_sources:
    source importlib_bootstrap.py
    source standby/__init__.py
    source standby/command.py
    source standby/finish.py
    source standby/fresh.py
    source standby/prepare.py
    source standby/state.py
    source standby/warm.py
    .quad 0, 0

    .section .note.GNU-stack, "", @progbits
