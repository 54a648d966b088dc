#include "host/text/programs.h"

#include <link.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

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

static _Thread_local struct {
    bool held;
    int core;
    cpu_set_t allowed;
} stay;

void stay_on_core(int core)
{
    if (stay.held ? core == stay.core : sched_getaffinity(0, sizeof stay.allowed, &stay.allowed) != 0)
        return;
    if (core < 0 || core >= CPU_SETSIZE || !CPU_ISSET((size_t)core, &stay.allowed))
        return;
    cpu_set_t one = {0};
    CPU_SET((size_t)core, &one);
    stay.held |= sched_setaffinity(0, sizeof one, &one) == 0;
    stay.core = core;
}

void let_go_of_core(void)
{
    if (stay.held)
        sched_setaffinity(0, sizeof stay.allowed, &stay.allowed);
    stay.held = false;
}
