/* Counts the traps at each call site of an address space, and has the platform patch the busy ones. */
#pragma once

struct memory;
struct task;

/* The task has just made a syscall the slow way. */
void hot_sites_note_trap(struct task *task);

void hot_sites_clear(struct memory *memory);
