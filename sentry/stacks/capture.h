/* A capture is all that it takes to unwind one thread after its process has gone: its registers, a copy of
 * the top of its stack, and the files that it had mapped. Its size is bounded, and it is not charged. */
#pragma once

#include "base/stacks.h"
#include "sentry/stacks/image.h"
#include "sentry/task.h"

struct mapped_file {
    guest_addr start, end;
    uint64_t offset;
    struct image *image;
};

struct copied_stack {
    guest_addr start;
    size_t size;
    char bytes[256 * KIB];
};

struct capture {
    struct stack_owner owner;
    struct frame_list python;
    bool has_registers;
    struct registers registers;
    struct copied_stack stacks[2]; /* the second is what a handler on an alternate stack interrupted */
    size_t mapped_count, image_count;
    struct mapped_file mapped[4096];
    struct image images[1024];
};

/* The task has memory and a context. `stopped` says that its registers are current. NULL if memory is short.
 */
struct capture *capture_take(struct task *task, bool stopped);
void capture_free(struct capture *capture);

/* Its Python frames stay. */
void capture_close_files(struct capture *capture);

const struct mapped_file *capture_file_at(const struct capture *capture, guest_addr address);

/* False unless the word lay on the stack or in a mapped file. */
bool capture_read_word(const struct capture *capture, guest_addr address, uint64_t *word);
