#include "sentry/stacks/capture.h"

#include "sentry/memory/memory.h"
#include "sentry/stacks/python.h"

#include <stdlib.h>
#include <ucontext.h>

enum { RED_ZONE = 128, MAX_GUARD_PAGES = 64 };

static struct image *image_for(struct capture *capture, const struct mapping_info *mapping)
{
    struct image *last = capture->image_count ? &capture->images[capture->image_count - 1] : NULL;
    if (last && last->object == mapping->object && mapping->start - last->start < last->span)
        return last;
    if (mapping->offset || capture->image_count == COUNT_OF(capture->images))
        return NULL;
    struct image *image = &capture->images[capture->image_count];
    if (!image_open(image, mapping->file, mapping->start))
        return NULL;
    image->object = mapping->object;
    capture->image_count++;
    return image;
}

static void list_files(struct capture *capture, struct memory *memory)
{
    struct mapping_info mapping = {0};
    size_t seen = 0;
    while (seen < COUNT_OF(capture->mapped) && memory_find(memory, mapping.end, &mapping)) {
        if (!mapping.file || mapping.shared)
            continue;
        seen++;
        struct image *image = image_for(capture, &mapping);
        if (image)
            capture->mapped[capture->mapped_count++] =
                (struct mapped_file){mapping.start, mapping.end, mapping.offset, image};
    }
}

/* After an overflow the pointer lies below the stack. */
static void copy_stack(struct copied_stack *stack, struct task *task, guest_addr pointer)
{
    guest_addr start = pointer - RED_ZONE;
    for (int page = 0; page < MAX_GUARD_PAGES && !stack->size; page++) {
        stack->start = start;
        stack->size = task->caller.ops->read(&task->caller, stack->bytes, start, sizeof stack->bytes);
        start = PAGE_DOWN(start) + PAGE_BYTES;
    }
}

/* The outermost signal frame on the alternate stack is known by its record of that stack. */
static void copy_interrupted_stack(struct capture *capture, struct task *task)
{
    const struct signal_stack *alternate = &task->signals.stack;
    if (capture->registers.rsp - alternate->base >= alternate->size)
        return;
    guest_addr top = (alternate->base + alternate->size) & -sizeof(uint64_t);
    for (guest_addr frame = top; top - frame < 16 * KIB; frame -= sizeof(uint64_t)) {
        uint64_t base, size, pointer;
        if (capture_read_word(capture, frame + offsetof(ucontext_t, uc_stack.ss_sp), &base) &&
            capture_read_word(capture, frame + offsetof(ucontext_t, uc_stack.ss_size), &size) &&
            base == alternate->base && size == alternate->size &&
            capture_read_word(capture, frame + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]), &pointer)) {
            copy_stack(&capture->stacks[1], task, pointer);
            return;
        }
    }
}

struct capture *capture_take(struct task *task, bool stopped)
{
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return NULL;
    capture->owner = (struct stack_owner){.pid = task->process->pid, .tid = task->tid};
    memcpy(capture->owner.name, task->name, sizeof capture->owner.name);
    capture->has_registers = stopped;
    capture->registers = *context_registers(task->context);
    list_files(capture, task->memory);
    if (stopped) {
        copy_stack(&capture->stacks[0], task, capture->registers.rsp);
        copy_interrupted_stack(capture, task);
    }
    python_read_frames(task, capture->images, capture->image_count, &capture->python);
    return capture;
}

void capture_close_files(struct capture *capture)
{
    for (size_t i = 0; i < capture->image_count; i++)
        image_close(&capture->images[i]);
    capture->image_count = capture->mapped_count = 0;
}

void capture_free(struct capture *capture)
{
    capture_close_files(capture);
    free(capture);
}

const struct mapped_file *capture_file_at(const struct capture *capture, guest_addr address)
{
    for (size_t i = 0; i < capture->mapped_count; i++)
        if (address >= capture->mapped[i].start && address < capture->mapped[i].end)
            return &capture->mapped[i];
    return NULL;
}

bool capture_read_word(const struct capture *capture, guest_addr address, uint64_t *word)
{
    for (size_t i = 0; i < COUNT_OF(capture->stacks); i++) {
        const struct copied_stack *stack = &capture->stacks[i];
        if (stack->size >= sizeof *word && address - stack->start <= stack->size - sizeof *word) {
            memcpy(word, stack->bytes + (address - stack->start), sizeof *word);
            return true;
        }
    }
    const struct mapped_file *file = capture_file_at(capture, address);
    return file && image_read(file->image, word, sizeof *word, file->offset + (address - file->start));
}
