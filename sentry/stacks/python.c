#include "sentry/stacks/python.h"

#include "base/scope.h"
#include "sentry/stacks/python_lines.h"

#include <limits.h>
#include <stdlib.h>

enum { OLDEST = 9, NEWEST = 14, MAX_STATES = 1024, MAX_LINE_TABLE = 256 * KIB, MAX_SYMBOL_BYTES = 4 * MIB };

/* What all these versions lay out alike. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32, OWNED_BY_C = 3 };

enum field {
    FIRST_INTERPRETER,
    NEXT_INTERPRETER,
    FIRST_THREAD,
    NEXT_THREAD,
    THREAD_ID,
    THREAD_FRAME,
    FRAME_CALLER,
    FRAME_CODE,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    CODE_FILE,
    CODE_NAME,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_BYTECODE,
    FIELDS
};

/* Each field's offset. From 3.13 the interpreter lists its own at the start of _PyRuntime, and these are the
 * places in that list. */
static const uint16_t layouts[NEWEST + 1][FIELDS] = {
    [9] = {32, 0, 8, 8, 176, 24, 24, 32, 104, 0, 104, 112, 120, 40, 0},
    [10] = {32, 0, 8, 8, 176, 24, 24, 32, 96, 0, 104, 112, 120, 40, 0},
    [11] = {40, 0, 16, 8, 152, 56, 48, 32, 56, 69, 112, 120, 136, 72, 184},
    [12] = {40, 0, 72, 8, 136, 56, 8, 0, 56, 70, 112, 120, 136, 68, 192},
    [13] = {40, 64, 72, 168, 192, 184, 232, 240, 248, 264, 280, 288, 304, 312, 344},
    [14] = {40, 64, 72, 192, 216, 208, 256, 264, 272, 288, 320, 328, 344, 352, 384},
};

struct python {
    struct task *task;
    unsigned minor;
    guest_addr runtime, code_type;
    uint64_t offsets[FIELDS];
};

/* 0 at a bad address. */
static uint64_t peek(const struct python *python, guest_addr address, size_t size)
{
    uint64_t value = 0;
    return task_read_now(python->task, &value, address, size) ? 0 : value;
}

static uint64_t follow(const struct python *python, guest_addr object, enum field field)
{
    return peek(python, object + python->offsets[field], sizeof(uint64_t));
}

/* Before Py_Version, a release is known by a function that it added. */
static unsigned find_minor(const struct python *python, const struct image *image,
                           const struct symbols *symbols)
{
    uint64_t version = symbols_address(symbols, "Py_Version");
    if (version)
        return (unsigned)peek(python, image->bias + version + 2, 1);
    if (symbols_address(symbols, "PyIter_Send"))
        return 10;
    return symbols_address(symbols, "PyCMethod_New") ? 9 : 0;
}

static bool recognise(struct python *python, const struct image *image)
{
    CLEANUP(symbols_free) struct symbols symbols = {0};
    symbols_load(&symbols, image, SHT_DYNSYM, MAX_SYMBOL_BYTES);
    uint64_t runtime = symbols_address(&symbols, "_PyRuntime");
    python->minor = runtime ? find_minor(python, image, &symbols) : 0;
    if (python->minor < OLDEST || python->minor > NEWEST)
        return false;
    python->runtime = image->bias + runtime;
    python->code_type = image->bias + symbols_address(&symbols, "PyCode_Type");
    for (size_t i = 0; i < FIELDS; i++) {
        uint64_t entry = layouts[python->minor][i];
        python->offsets[i] = python->minor < 13 ? entry : peek(python, python->runtime + entry, sizeof entry);
    }
    return true;
}

static bool find_interpreter(struct python *python, const struct image *images, size_t count)
{
    enum { MAX_TRIED = 4 };
    for (size_t i = 0, tried = 0; i < count && tried < MAX_TRIED; i++) {
        char path[PATH_MAX];
        if (file_name(images[i].file, path, sizeof path) < 0)
            continue;
        const char *name = strrchr(path, '/');
        if (!name || !strstr(name, "python") || strstr(name, ".cpython-"))
            continue;
        if (recognise(python, &images[i]))
            return true;
        tried++;
    }
    return false;
}

/* Python knows a thread by pthread_self, which is its FS base. */
static guest_addr find_frame(const struct python *python)
{
    uint64_t id = context_registers(python->task->context)->fs_base;
    guest_addr interpreter = follow(python, python->runtime, FIRST_INTERPRETER);
    for (int seen = 0; interpreter && seen < MAX_STATES; seen++) {
        for (guest_addr thread = follow(python, interpreter, FIRST_THREAD); thread && seen < MAX_STATES;
             thread = follow(python, thread, NEXT_THREAD), seen++) {
            if (follow(python, thread, THREAD_ID) != id)
                continue;
            guest_addr frame = follow(python, thread, THREAD_FRAME);
            /* These two reach it through a _PyCFrame. */
            if (python->minor == 11 || python->minor == 12)
                frame = peek(python, frame + (python->minor == 11 ? sizeof frame : 0), sizeof frame);
            if (frame)
                return frame;
        }
        interpreter = follow(python, interpreter, NEXT_INTERPRETER);
    }
    return 0;
}

/* Returns the length. A surrogate that stands for a byte of a file name becomes that byte again. */
static size_t encode(uint32_t point, char bytes[static 4])
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!point) {
        mempcpy(bytes, "\\x00", 4);
        return 4;
    }
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        bytes[0] = (char)point;
        return 1;
    }
    size_t length = 2 + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = length - 1; i; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(leads[length] | point);
    return length;
}

/* Keeps the end of a string that is too long, as that has a file's own name. */
static void read_string(const struct python *python, guest_addr string, char *text, size_t capacity)
{
    enum { COMPACT = 0x20, ASCII = 0x40, MAX_POINTS = 256 };
    uint64_t state = peek(python, string + STRING_STATE, 1), width = state >> 2 & 7;
    uint64_t length = peek(python, string + OBJECT_LENGTH, sizeof length), kept = MIN(length, MAX_POINTS);
    guest_addr data = string + (state & ASCII ? 40 : 56);
    if (python->minor < 12)
        data = string + (state & ASCII ? 48 : 72);
    char points[MAX_POINTS * sizeof(uint32_t)];
    if (!(state & COMPACT) || width > sizeof(uint32_t) ||
        task_read_now(python->task, points, data + (length - kept) * width, kept * width))
        return;

    size_t start = capacity - 1;
    text[start] = '\0';
    while (kept--) {
        uint32_t point = 0;
        char bytes[4];
        memcpy(&point, points + kept * width, width);
        size_t size = encode(point, bytes);
        if (size > start)
            break;
        start -= size;
        memcpy(text + start, bytes, size);
    }
    memmove(text, text + start, capacity - start);
}

/* 0 if unknown. */
static uint64_t read_line(const struct python *python, guest_addr frame, guest_addr code)
{
    uint64_t instruction = follow(python, frame, FRAME_INSTRUCTION);
    int32_t offset = (int32_t)(python->minor > 10    ? instruction - code - python->offsets[CODE_BYTECODE]
                               : python->minor == 10 ? instruction * 2
                                                     : instruction);
    guest_addr table = follow(python, code, CODE_LINES);
    uint64_t size = peek(python, table + OBJECT_LENGTH, sizeof size);
    size = MIN(size, MAX_LINE_TABLE);
    AUTO_FREE uint8_t *bytes = malloc(size + 1);
    int64_t lines;
    if (!bytes || task_read_now(python->task, bytes, table + BYTES_DATA, size) ||
        !python_line_offset(python->minor, bytes, size, MAX(offset, 0), &lines))
        return 0;
    lines += (int32_t)follow(python, code, CODE_FIRST_LINE);
    return (uint64_t)MAX(lines, 0);
}

void python_read_frames(struct task *task, const struct image *images, size_t count, struct frame_list *list)
{
    struct python python = {.task = task};
    guest_addr frame = find_interpreter(&python, images, count) ? find_frame(&python) : 0;
    for (int seen = 0; frame && seen < 4 * MAX_FRAMES_LISTED && list->count < MAX_FRAMES_LISTED;
         frame = follow(&python, frame, FRAME_CALLER), seen++) {
        /* 3.14 keeps tags in the low bits. */
        guest_addr code = follow(&python, frame, FRAME_CODE) & -sizeof code;
        if (peek(&python, code + OBJECT_TYPE, sizeof code) != python.code_type ||
            (python.minor > 11 && (uint8_t)follow(&python, frame, FRAME_OWNER) >= OWNED_BY_C) ||
            !(int32_t)follow(&python, code, CODE_FIRST_LINE))
            continue;
        struct stack_frame *entry = &list->frames[list->count++];
        read_string(&python, follow(&python, code, CODE_FILE), entry->file, sizeof entry->file);
        read_string(&python, follow(&python, code, CODE_NAME), entry->function, sizeof entry->function);
        entry->place = read_line(&python, frame, code);
    }
}
