#include "loader/strings.h"

#include <string.h>

enum { MAX_STRING_BYTES = 32 * PAGE_BYTES, POINTERS_PER_READ = 64 };

static int reserve(struct strings *strings, struct ledger *ledger, size_t more)
{
    if (more <= strings->capacity - strings->size)
        return 0;
    size_t capacity = MAX(strings->size + more, 2 * strings->capacity);
    char *bytes = ledger_realloc(ledger, strings->bytes, capacity);
    if (!bytes)
        return -ENOMEM;
    strings->bytes = bytes;
    strings->capacity = capacity;
    return 0;
}

static int insert(struct strings *strings, struct ledger *ledger, size_t place, const char *text)
{
    size_t size = strlen(text) + 1;
    TRY(reserve(strings, ledger, size));
    memmove(strings->bytes + place + size, strings->bytes + place, strings->size - place);
    memcpy(strings->bytes + place, text, size);
    strings->size += size;
    strings->count++;
    return 0;
}

int strings_append(struct strings *strings, struct ledger *ledger, const char *text)
{
    return insert(strings, ledger, strings->size, text);
}

int strings_prepend(struct strings *strings, struct ledger *ledger, const char *text)
{
    return insert(strings, ledger, 0, text);
}

void strings_drop_first(struct strings *strings)
{
    size_t size = strlen(strings->bytes) + 1;
    strings->size -= size;
    strings->count--;
    memmove(strings->bytes, strings->bytes + size, strings->size);
}

static long copy_to_end(struct strings *strings, struct ledger *ledger, struct caller *caller,
                        guest_addr text, size_t capacity)
{
    TRY(reserve(strings, ledger, capacity));
    return copy_string_in(caller, strings->bytes + strings->size, text, capacity);
}

static int append_from_guest(struct strings *strings, struct ledger *ledger, struct caller *caller,
                             guest_addr text)
{
    long length = copy_to_end(strings, ledger, caller, text, PAGE_BYTES);
    if (length == -ENAMETOOLONG)
        length = copy_to_end(strings, ledger, caller, text, MAX_STRING_BYTES);
    if (length < 0)
        return length == -ENAMETOOLONG ? -E2BIG : (int)length;
    strings->size += (size_t)length + 1;
    strings->count++;
    return 0;
}

int strings_copy_in(struct strings *strings, struct ledger *ledger, struct caller *caller, guest_addr vector,
                    size_t room)
{
    while (vector) {
        guest_addr pointers[POINTERS_PER_READ];
        size_t count = caller->ops->read(caller, pointers, vector, sizeof pointers) / sizeof *pointers;
        if (!count)
            return -EFAULT;
        for (size_t i = 0; i < count; i++) {
            if (!pointers[i])
                return 0;
            TRY(append_from_guest(strings, ledger, caller, pointers[i]));
            if (strings_cost(strings) > room)
                return -E2BIG;
        }
        vector += count * sizeof *pointers;
        TRY(caller_yield(caller));
    }
    return 0;
}

void strings_release(struct strings *strings, struct ledger *ledger)
{
    ledger_free(ledger, strings->bytes);
    *strings = (struct strings){0};
}
