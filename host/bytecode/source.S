    .section .rodata
    .globl compile_missing_source
    .hidden compile_missing_source
compile_missing_source:
    .incbin "compile_missing.py"
    .byte 0

    .section .note.GNU-stack, "", @progbits
