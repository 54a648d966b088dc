/* Stopping on a broken rule of our own. Nothing that a guest does may reach a panic. */
#pragma once

_Noreturn void panic(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Replaces the default, which writes the message to standard error. The process aborts afterwards. */
void panic_set_handler(void (*handler)(const char *message));

#define ASSERT(condition) \
    (__builtin_expect(!!(condition), 1) ? (void)0 : panic("%s:%d: %s", __FILE__, __LINE__, #condition))
