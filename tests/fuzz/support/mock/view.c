/* The files that the mock broker shows. */
#include "host/broker/view.h"
#include "tests/fuzz/support/mock/machine.h"

#include <elf.h>

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    char interpreter[16];
};

/* Its code is never run, so it has none. */
static struct image make_image(uint16_t type, guest_addr base, bool interpreted)
{
    return (struct image){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = type,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_entry = base + sizeof(Elf64_Ehdr),
                   .e_phoff = offsetof(struct image, segments),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = interpreted ? 3 : 2},
        .segments =
            {{PT_LOAD, PF_R | PF_X, 0, base, 0, sizeof(struct image), sizeof(struct image), PAGE_BYTES},
             {PT_LOAD, PF_R | PF_W, 0, base + TINY_DATA - TINY_TEXT, 0, 0, TINY_DATA_BYTES, PAGE_BYTES},
             {PT_INTERP, PF_R, offsetof(struct image, interpreter), 0, 0, sizeof "/bin/loader", 0, 1}},
        .interpreter = "/bin/loader"};
}

static void add_program(struct view *view, const char *path, struct image image)
{
    ASSERT(view_add_file(view, path, &image, sizeof image, 0755, 0) == 0);
}

static void add_text(struct view *view, const char *path, const char *text, mode_t mode, unsigned flags)
{
    ASSERT(view_add_file(view, path, text, strlen(text), mode, flags) == 0);
}

struct view *mock_view(void)
{
    static struct view *view;
    if (view)
        return view;
    view = view_create();
    ASSERT(view);
    add_program(view, "/bin/tiny", make_image(ET_EXEC, TINY_TEXT, false));
    add_program(view, "/bin/dynamic", make_image(ET_EXEC, TINY_TEXT, true));
    add_program(view, "/bin/loader", make_image(ET_DYN, 0, false));
    add_text(view, "/bin/script", "#!/bin/tiny -x\n", 0755, 0);
    add_text(view, "/data/text", "one\ntwo\nthree\n", 0644, 0);
    ASSERT(view_add_symlink(view, "/data/link", "text", 0) == 0);
    ASSERT(view_add_folder(view, "/work", VIEW_WRITABLE) == 0);
    add_text(view, "/work/file", "to be copied up\n", 0644, VIEW_WRITABLE);
    return view;
}
