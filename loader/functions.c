#include "loader/functions.h"

#include <elf.h>
#include <string.h>

enum { MAX_HEADERS = 64, MAX_FUNCTIONS = 1 << 26, ENTRIES_PER_READ = 128 };

/* DWARF's pointer encodings, in the combination that every x86-64 linker writes. */
enum { UNSIGNED_4 = 0x03, SIGNED_4 = 0x0b, FROM_ITSELF = 0x10, FROM_INDEX = 0x30 };

struct reader {
    size_t (*read)(void *state, void *to, guest_addr from, size_t size);
    void *state;
};

/* The start of .eh_frame_hdr. Entries follow, sorted by function. */
struct index_header {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
};

struct index_entry {
    int32_t function, description;
};

struct description {
    uint32_t length, common;
    int32_t function;
    uint32_t size;
};

static int fetch(const struct reader *reader, void *to, guest_addr from, size_t size)
{
    return reader->read(reader->state, to, from, size) == size ? 0 : -EFAULT;
}

static guest_addr displace(guest_addr base, int32_t distance)
{
    return base + (uint64_t)(int64_t)distance;
}

static const Elf64_Phdr *first_of_type(const Elf64_Phdr *headers, size_t count, uint32_t type)
{
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == type)
            return &headers[i];
    return NULL;
}

static int find_index(const struct reader *reader, guest_addr image, guest_addr *index)
{
    Elf64_Ehdr file;
    TRY(fetch(reader, &file, image, sizeof file));
    if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phentsize != sizeof(Elf64_Phdr) ||
        file.e_phnum > MAX_HEADERS)
        return -ENOEXEC;

    Elf64_Phdr headers[MAX_HEADERS];
    TRY(fetch(reader, headers, image + file.e_phoff, file.e_phnum * sizeof *headers));
    const Elf64_Phdr *first = first_of_type(headers, file.e_phnum, PT_LOAD);
    const Elf64_Phdr *frames = first_of_type(headers, file.e_phnum, PT_GNU_EH_FRAME);
    if (!first || !frames)
        return -ENOENT;
    *index = image - (first->p_vaddr - first->p_offset) + frames->p_vaddr;
    return 0;
}

/* The last entry whose function starts at or before `address`. */
static int search_index(const struct reader *reader, guest_addr index, size_t count, guest_addr address,
                        struct index_entry *found)
{
    struct index_entry entries[ENTRIES_PER_READ];
    guest_addr first = index + sizeof(struct index_header);
    while (count > ENTRIES_PER_READ) {
        size_t half = count / 2;
        guest_addr middle = first + half * sizeof *entries;
        TRY(fetch(reader, entries, middle, sizeof *entries));
        bool later = displace(index, entries->function) <= address;
        first = later ? middle : first;
        count = later ? count - half : half;
    }

    TRY(fetch(reader, entries, first, count * sizeof *entries));
    while (count && displace(index, entries[count - 1].function) > address)
        count--;
    if (!count)
        return -ENOENT;
    *found = entries[count - 1];
    return 0;
}

long elf_function_start(size_t (*read)(void *state, void *to, guest_addr from, size_t size), void *state,
                        guest_addr image, guest_addr address)
{
    const struct reader reader = {read, state};
    guest_addr index = 0;
    TRY(find_index(&reader, image, &index));

    struct index_header header;
    TRY(fetch(&reader, &header, index, sizeof header));
    if (header.version != 1 || header.frames_encoding != (FROM_ITSELF | SIGNED_4) ||
        header.count_encoding != UNSIGNED_4 || header.entry_encoding != (FROM_INDEX | SIGNED_4) ||
        header.count > MAX_FUNCTIONS)
        return -ENOEXEC;

    struct index_entry entry;
    TRY(search_index(&reader, index, header.count, address, &entry));
    guest_addr start = displace(index, entry.function);
    guest_addr place = displace(index, entry.description);

    /* Agreement with the index confirms the description's encoding without a trip to its common entry. */
    struct description description;
    TRY(fetch(&reader, &description, place, sizeof description));
    if (displace(place + offsetof(struct description, function), description.function) != start ||
        start > INT64_MAX)
        return -ENOEXEC;
    return address - start < description.size ? (long)start : -ENOENT;
}
