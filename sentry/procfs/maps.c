/* The files that show a process's address space. All are empty for a zombie. */
#include "sentry/memory/memory.h"
#include "sentry/procfs/files.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum { NAME_COLUMN = 73 };

/* Each probe is a trip to the host during which no task runs, so one reading of smaps makes only so many. */
enum { PROBE_PAGES = 4096, MAX_PROBES = 4096 };

static void print_mapping(struct synthetic_text *text, const struct mapping_info *info)
{
    struct stat stat = {0};
    char path[PATH_MAX];
    const char *name = info->label;
    if (info->file && !file_stat(info->file, &stat) && file_name(info->file, path, sizeof path) >= 0)
        name = path;

    size_t line_start = text->size;
    synthetic_print(text, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " %02x:%02x %lu ", info->start,
                    info->end, info->protection & PROT_READ ? 'r' : '-',
                    info->protection & PROT_WRITE ? 'w' : '-', info->protection & PROT_EXEC ? 'x' : '-',
                    info->shared ? 's' : 'p', info->offset, major(stat.st_dev), minor(stat.st_dev),
                    stat.st_ino);
    if (name) {
        synthetic_print(text, "%*s", MAX(NAME_COLUMN - (int)(text->size - line_start), 1), "");
        print_escaped(text, name, strlen(name));
    }
    synthetic_print(text, "\n");
}

int generate_maps(const struct subject *subject, struct synthetic_text *text)
{
    struct memory *memory = subject_memory(subject);
    for (struct mapping_info info = {0}; memory && !text->failed && memory_find(memory, info.end, &info);)
        print_mapping(text, &info);
    return 0;
}

static int64_t measure_resident(struct memory *memory, const struct mapping_info *info, unsigned *probes_left)
{
    const uint64_t probe_bytes = PROBE_PAGES * PAGE_BYTES;
    if ((info->end - info->start + probe_bytes - 1) / probe_bytes > *probes_left)
        return -E2BIG;
    int64_t bytes = 0;
    for (guest_addr start = info->start; start < info->end; start += probe_bytes) {
        unsigned char resident[PROBE_PAGES];
        size_t pages = MIN(info->end - start, probe_bytes) / PAGE_BYTES;
        --*probes_left;
        TRY(space_residency(memory->space, start, pages, resident));
        for (size_t page = 0; page < pages; page++)
            bytes += resident[page] & 1 ? (int64_t)PAGE_BYTES : 0;
    }
    return bytes;
}

/* It leaves out the figures that it cannot measure. */
int generate_smaps(const struct subject *subject, struct synthetic_text *text)
{
    struct memory *memory = subject_memory(subject);
    unsigned probes_left = MAX_PROBES;
    for (struct mapping_info info = {0}; memory && !text->failed && memory_find(memory, info.end, &info);) {
        print_mapping(text, &info);
        print_kibibytes(text, "Size:", info.end - info.start);
        print_kibibytes(text, "KernelPageSize:", PAGE_BYTES);
        print_kibibytes(text, "MMUPageSize:", PAGE_BYTES);
        int64_t resident = measure_resident(memory, &info, &probes_left);
        if (resident >= 0)
            print_kibibytes(text, "Rss:", (uint64_t)resident);
        print_kibibytes(text, "Swap:", 0);
    }
    return 0;
}

/* The host says only how anonymous pages are shared, so this process's share of them stands for its private
 * pages, and the pages of files count as shared. */
int generate_smaps_rollup(const struct subject *subject, struct synthetic_text *text)
{
    struct memory *memory = subject_memory(subject);
    if (!memory)
        return -ESRCH;
    const struct space_usage usage = subject_memory_usage(subject);
    int64_t proportional = space_proportional_size(memory->space);
    uint64_t own = MIN((uint64_t)MAX(proportional, 0), usage.anonymous);

    struct mapping_info first = {0};
    memory_find(memory, 0, &first);
    struct mapping_info all = {.start = first.start, .end = memory->layout.stack_top, .label = "[rollup]"};
    print_mapping(text, &all);
    print_kibibytes(text, "Rss:", usage.anonymous + usage.file + usage.shared);
    print_kibibytes(text, "Pss:", own + usage.file + usage.shared);
    print_kibibytes(text, "Pss_Anon:", own);
    print_kibibytes(text, "Shared_Clean:", usage.file);
    print_kibibytes(text, "Shared_Dirty:", usage.anonymous - own + usage.shared);
    print_kibibytes(text, "Private_Clean:", 0);
    print_kibibytes(text, "Private_Dirty:", own);
    print_kibibytes(text, "Anonymous:", usage.anonymous);
    print_kibibytes(text, "Swap:", 0);
    return 0;
}

/* It stops at the first page that cannot be read. */
static void append_memory(struct synthetic_text *text, struct memory *memory, guest_addr start,
                          guest_addr end)
{
    char chunk[PAGE_BYTES];
    for (size_t copied = 1; start < end && copied && !text->failed; start += copied) {
        size_t size = memory_accessible(memory, start, MIN(end - start, sizeof chunk), PROT_READ, NULL);
        copied = size ? space_read(memory->space, chunk, start, size) : 0;
        if (copied)
            synthetic_append(text, chunk, copied);
    }
}

int generate_cmdline(const struct subject *subject, struct synthetic_text *text)
{
    if (subject->process->pid == INIT_PID)
        synthetic_append(text, "init", sizeof "init");
    struct memory *memory = subject_memory(subject);
    if (!memory)
        return 0;
    append_memory(text, memory, memory->layout.arguments_start, memory->layout.arguments_end);
    if (!text->size || !text->data[text->size - 1])
        return 0;
    /* The program has written a title over its arguments, which may run on into the environment. */
    append_memory(text, memory, memory->layout.environment_start, memory->layout.environment_end);
    text->size = MIN(strnlen(text->data, text->size) + 1, text->size);
    return 0;
}

int generate_environ(const struct subject *subject, struct synthetic_text *text)
{
    struct memory *memory = subject_memory(subject);
    if (memory)
        append_memory(text, memory, memory->layout.environment_start, memory->layout.environment_end);
    return 0;
}

int generate_auxv(const struct subject *subject, struct synthetic_text *text)
{
    const struct memory *memory = subject_memory(subject);
    for (size_t i = 0; memory && i < COUNT_OF(memory->layout.auxiliary); i++) {
        synthetic_append(text, &memory->layout.auxiliary[i], sizeof memory->layout.auxiliary[i]);
        if (memory->layout.auxiliary[i].a_type == AT_NULL)
            break;
    }
    return 0;
}
