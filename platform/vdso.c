#include "platform/vdso.h"

#include "base/clock.h"
#include "base/scope.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

extern const char vdso_image[], vdso_image_end[];

static const char *const forwarded[] = {"__vdso_clock_gettime", "__vdso_clock_getres", "__vdso_gettimeofday",
                                        "__vdso_time"};

enum { TABLE_OFFSET = 0x800 };

struct vdso_table {
    guest_addr functions[COUNT_OF(forwarded)];
    struct timespec offsets[OFFSET_CLOCKS];
};

struct host_vdso host_vdso_find(void)
{
    struct host_vdso host = {0};
    char maps[8192];
    size_t size = 0;
    AUTO_FD fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (long got; (got = read(fd, maps + size, sizeof maps - 1 - size)) > 0;)
        size += (size_t)got;
    maps[size] = 0;

    for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && host.count < COUNT_OF(host.parts);) {
        if (!strstr(line, " [vvar") && !strstr(line, " [vdso]"))
            continue;
        host.parts[host.count].start = strtoul(line, &line, 16);
        host.parts[host.count++].end = strtoul(line + 1, NULL, 16);
    }
    return host;
}

/* The symbol's address in the sentry, or 0. */
static uintptr_t host_symbol(const char *name)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return 0;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != SHT_DYNSYM)
            continue;
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image + section->sh_offset);
        const char *names = image + sections[section->sh_link].sh_offset;
        for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++)
            if (strcmp(names + symbols[i].st_name, name) == 0)
                return (uintptr_t)image + symbols[i].st_value;
    }
    return 0;
}

int vdso_create(const struct host_vdso *host, guest_addr place, size_t *size)
{
    struct vdso_table table = {0};
    for (size_t i = 0; place && i < COUNT_OF(forwarded); i++) {
        uintptr_t symbol = host_symbol(forwarded[i]);
        table.functions[i] = symbol ? symbol - host->parts[0].start + place : 0;
    }

    for (size_t clock = 0; clock < OFFSET_CLOCKS; clock++) {
        struct timespec offset = to_timespec(clock_offsets[clock]);
        table.offsets[clock] =
            offset.tv_nsec < 0 ? (struct timespec){offset.tv_sec - 1, offset.tv_nsec + SECOND} : offset;
    }

    size_t bytes = (size_t)(vdso_image_end - vdso_image);
    AUTO_FD fd = (int)TRY(host_result(memfd_create("vdso", 0)));
    if (write(fd, vdso_image, bytes) != (long)bytes ||
        pwrite(fd, &table, sizeof table, TABLE_OFFSET) != sizeof table)
        return -ENOMEM;
    *size = PAGE_UP(bytes);
    return take_fd(&fd);
}
