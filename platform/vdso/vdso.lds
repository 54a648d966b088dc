/* One segment, with the table at the offset that platform/vdso.c expects. Restored processes hold
 * pointers to the functions, so those never move. */
SECTIONS
{
    . = SIZEOF_HEADERS;
    .hash : { *(.hash) } :text
    .gnu.hash : { *(.gnu.hash) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.version : { *(.gnu.version) }
    .gnu.version_d : { *(.gnu.version_d) }
    .dynamic : { *(.dynamic) } :text :dynamic
    .eh_frame_hdr : { *(.eh_frame_hdr) } :text :eh_frame_hdr
    .eh_frame : { *(.eh_frame) } :text
    . = 0x600;
    .text : { *(.text) }
    . = 0x800;
    .table : { *(.table) }
    /DISCARD/ : { *(.data .bss .note.*) }
}

PHDRS
{
    text PT_LOAD FLAGS(5) FILEHDR PHDRS;
    dynamic PT_DYNAMIC FLAGS(4);
    eh_frame_hdr PT_GNU_EH_FRAME;
}

VERSION
{
    LINUX_2.6 {
    global:
        __vdso_*; clock_gettime; clock_getres; gettimeofday; time;
    local:
        *;
    };
}
