/* docs/openapi.json, with a NUL after it. */
    .section .rodata
    .globl api_description
    .hidden api_description
api_description:
    .incbin "openapi.json"
    .byte 0

    .section .note.GNU-stack, "", @progbits
