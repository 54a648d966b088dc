#include "sentry/exec.h"

#include "platform/processor.h"
#include "sentry/memory/place.h"

#include <string.h>

/* What a signal frame holds besides the vector registers, with room to align both. */
enum { SIGNAL_FRAME_BYTES = 1024 };

/* The loader's view of the new address space. */
struct new_image {
    struct load_target target;
    struct memory *memory;
    const struct program *program;
    int vdso;
    /* Held here so that their descriptors last until the commit, whatever is mapped over them. */
    struct source *executable, *interpreter;
};

static struct new_image *image_of(struct load_target *target)
{
    return CONTAINER_OF(target, struct new_image, target);
}

static int map_region(struct load_target *target, const struct region *region)
{
    struct new_image *image = image_of(target);
    struct extent extent = {
        .start = region->start, .end = region->start + region->size, .protection = region->protection};
    int fd = -1;
    switch (region->kind) {
    case REGION_FILE:
        extent.source =
            region->file == image->program->executable.file ? image->executable : image->interpreter;
        if (!extent.source)
            return -ENOEXEC;
        extent.offset = region->offset;
        fd = extent.source->backing.fd;
        break;
    case REGION_STACK:
        extent.flags = MAPPING_STACK | MAPPING_GROWS_DOWN;
        break;
    case REGION_VDSO:
        extent.flags = MAPPING_VDSO;
        fd = image->vdso;
        break;
    case REGION_ZEROS:
        break;
    }
    return place_queue(image->memory, &extent, fd);
}

static int commit_regions(struct load_target *target)
{
    return space_commit(image_of(target)->memory->space);
}

static int write_bytes(struct load_target *target, guest_addr to, const void *from, size_t size)
{
    struct memory *memory = image_of(target)->memory;
    if (memory_accessible(memory, to, size, PROT_WRITE, NULL) < size)
        return -ENOEXEC;
    return !size || space_write(memory->space, to, from, size) == size ? 0 : -EIO;
}

static int open_pages(struct ledger *ledger, const struct elf *elf, struct source **source)
{
    int error = elf->file ? source_open(ledger, elf->file, false, false, source) : 0;
    return error == -ENODEV ? -ENOEXEC : error;
}

static int load(struct memory *memory, struct program *program)
{
    AUTO_SOURCE executable = NULL;
    AUTO_SOURCE interpreter = NULL;
    TRY(open_pages(program->ledger, &program->executable, &executable));
    TRY(open_pages(program->ledger, &program->interpreter, &interpreter));

    const struct platform *platform = memory->kernel->platform;
    struct new_image image = {
        .target = {.map = map_region,
                   .commit = commit_regions,
                   .write = write_bytes,
                   .floor = GUEST_ADDRESS_MIN,
                   .limit = platform_address_limit(platform),
                   .signal_frame_size = platform_vector_size(platform) + SIGNAL_FRAME_BYTES},
        .memory = memory,
        .program = program,
        .executable = executable,
        .interpreter = interpreter,
    };
    processor_capabilities(image.target.capabilities);
    image.vdso = platform_vdso(platform, &image.target.vdso_size);
    TRY(program_load(program, &image.target, &memory->layout));

    memory->executable = file_get(program->executable.file);
    memory->heap_end = memory->layout.heap_start;
    return 0;
}

static int open_interpreter(struct caller *caller, const char *path, struct file **file)
{
    return fs_open_executable(&(struct path_request){caller, task_of(caller)->fs, NULL, path}, 0, file);
}

struct program exec_describe(struct task *task, const char *path)
{
    return (struct program){.ledger = &task->kernel->ledger,
                            .caller = &task->caller,
                            .open = open_interpreter,
                            .path = path,
                            .stack_limit = task->process->limits[RLIMIT_STACK].rlim_cur};
}

int exec_program(struct task *task, struct program *program, const char *path)
{
    AUTO_MEMORY memory = NULL;
    TRY(memory_create(task->kernel, &memory));
    TRY(load(memory, program));
    platform_expect_work(task->kernel->platform);
    const char *slash = strrchr(path, '/');
    return task_replace_image(task, memory, slash ? slash + 1 : path, memory->layout.entry,
                              memory->layout.stack_pointer);
}
