/* The runner's sources, parted by NULs. Each module comes after those that it imports. */
    .macro module name
    .byte 0
    .asciz "\name"
    .incbin "runner/\name\().py"
    .endm

    .section .rodata
    .globl runner_bundle, runner_bundle_end
    .hidden runner_bundle, runner_bundle_end
runner_bundle:
    .incbin "runner/load.py"
    module wire
    module formats
    module figures
    module magics
    module host
    module upkeep
    module cells
runner_bundle_end:

    .section .note.GNU-stack, "", @progbits
