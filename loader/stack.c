#include "loader/stack.h"

#include <string.h>

enum { MAX_PADDING = 8192, STACK_ALIGNMENT = 16, CLOCK_TICKS_PER_SECOND = 100 };

static const char platform_name[] = "x86_64";

/* The stack's image in our memory, which is filled downwards. */
struct builder {
    char *cursor;
    guest_addr address; /* of the cursor in the guest */
};

static void skip(struct builder *builder, size_t size)
{
    builder->cursor -= size;
    builder->address -= size;
}

static guest_addr push(struct builder *builder, const void *bytes, size_t size)
{
    skip(builder, size);
    if (size)
        memcpy(builder->cursor, bytes, size);
    return builder->address;
}

static void push_word(struct builder *builder, uint64_t word)
{
    push(builder, &word, sizeof word);
}

/* Pushes a NULL-terminated vector for strings that lie at `start`. */
static void push_vector(struct builder *builder, const struct strings *strings, guest_addr start)
{
    push_word(builder, 0);
    skip(builder, strings->count * sizeof start);
    size_t offset = 0;
    for (size_t i = 0; i < strings->count; i++) {
        guest_addr pointer = start + offset;
        memcpy(builder->cursor + i * sizeof pointer, &pointer, sizeof pointer);
        offset += strlen(strings->bytes + offset) + 1;
    }
}

static void push_strings(struct builder *builder, const struct program *program, struct layout *layout)
{
    push_word(builder, 0);
    layout->environment_end = push(builder, program->path, strlen(program->path) + 1);
    layout->environment_start = push(builder, program->environment.bytes, program->environment.size);
    layout->arguments_end = layout->environment_start;
    layout->arguments_start = push(builder, program->arguments.bytes, program->arguments.size);
}

/* Pushes the data that the vector points to, and leaves the vector itself in `layout`. */
static void describe(struct builder *builder, const struct program *program, const struct stack_facts *facts,
                     const struct load_target *target, struct layout *layout)
{
    guest_addr platform = push(builder, platform_name, sizeof platform_name);
    guest_addr random = push(builder, facts->random, sizeof facts->random);
    const Elf64_auxv_t entries[] = {
        {AT_SYSINFO_EHDR, {facts->vdso}},
        {AT_MINSIGSTKSZ, {target->signal_frame_size}},
        {AT_HWCAP, {target->capabilities[0]}},
        {AT_PAGESZ, {PAGE_BYTES}},
        {AT_CLKTCK, {CLOCK_TICKS_PER_SECOND}},
        {AT_PHDR, {facts->headers}},
        {AT_PHENT, {sizeof(Elf64_Phdr)}},
        {AT_PHNUM, {program->executable.header.e_phnum}},
        {AT_BASE, {facts->interpreter}},
        {AT_FLAGS, {0}},
        {AT_ENTRY, {facts->entry}},
        {AT_UID, {program->caller->uid}},
        {AT_EUID, {program->caller->uid}},
        {AT_GID, {program->caller->gid}},
        {AT_EGID, {program->caller->gid}},
        {AT_SECURE, {0}},
        {AT_RANDOM, {random}},
        {AT_HWCAP2, {target->capabilities[1]}},
        {AT_EXECFN, {layout->environment_end}},
        {AT_PLATFORM, {platform}},
        {AT_NULL, {0}},
    };
    _Static_assert(COUNT_OF(entries) == AUXILIARY_ENTRIES, "the layout holds the whole vector");
    memcpy(layout->auxiliary, entries, sizeof entries);
}

static void push_tables(struct builder *builder, const struct program *program, const struct layout *layout)
{
    size_t words = 1 + (program->arguments.count + 1) + (program->environment.count + 1);
    skip(builder, (builder->address - sizeof layout->auxiliary - words * sizeof(uint64_t)) % STACK_ALIGNMENT);
    push(builder, layout->auxiliary, sizeof layout->auxiliary);
    push_vector(builder, &program->environment, layout->environment_start);
    push_vector(builder, &program->arguments, layout->arguments_start);
    push_word(builder, program->arguments.count);
}

size_t stack_initial_size(const struct program *program)
{
    /* The page is for all that has a fixed size. */
    return strings_cost(&program->arguments) + strings_cost(&program->environment) + strlen(program->path) +
           MAX_PADDING + PAGE_BYTES;
}

int stack_write(const struct program *program, const struct stack_facts *facts, struct load_target *target,
                struct layout *layout)
{
    size_t capacity = stack_initial_size(program);
    char *image = ledger_alloc(program->ledger, capacity);
    if (!image)
        return -ENOMEM;

    struct builder builder = {image + capacity, layout->stack_top};
    push_strings(&builder, program, layout);
    skip(&builder, facts->padding % MAX_PADDING);
    describe(&builder, program, facts, target, layout);
    push_tables(&builder, program, layout);
    layout->stack_pointer = builder.address;

    int error = target->write(target, builder.address, builder.cursor, layout->stack_top - builder.address);
    ledger_free(program->ledger, image);
    return error;
}
