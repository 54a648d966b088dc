#include "host/text/programs.h"

#include <sys/resource.h>
#include <link.h>
#include <string.h>

/* From bin or lib, and from a folder such as lib/x86_64-linux-gnu. */
static const char *const places[] = {".", "../libexec/glovebox", "../../libexec/glovebox", "../bin",
                                     "../../bin"};

static int find_self(struct dl_phdr_info *object, size_t size, void *file)
{
    uintptr_t self = (uintptr_t)places - object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && self - segment->p_vaddr < segment->p_memsz) {
            *(const char **)file = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

struct path own_program(const char *name)
{
    const char *library = "";
    dl_iterate_phdr(find_self, (void *)&library);
    struct path file = library[0] ? path_real(library) : path_link_target("/proc/self/exe");
    struct path folder = path_parent(file.text[0] ? file.text : "/");
    for (size_t i = 0; file.text[0] && i < COUNT_OF(places); i++) {
        struct path program = path_resolve(folder.text, path_format("%s/%s", places[i], name).text);
        if (path_is_program(program.text))
            return program;
    }
    return (struct path){""};
}

void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
