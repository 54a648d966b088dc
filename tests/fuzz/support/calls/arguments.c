#include "tests/fuzz/support/calls/arguments.h"

#include "sentry/syscalls/numbers.h"

#include <fcntl.h>

static const struct {
    const char *name, *arguments;
} rows[SYSCALL_LIMIT] = {
#define SYSCALL(name, ...) [__NR_##name] = {#name, #__VA_ARGS__},
#define PARTIAL(name, missing, ...) [__NR_##name] = {#name, #__VA_ARGS__},
#define REFUSED(name, ...)
#include "sentry/syscalls/table.def"
    [ACTION_WAIT] = {"(wait)", "SIZE"},         [ACTION_STORE] = {"(store)", "ADDR, INBUF, SIZE"},
    [ACTION_RETURN] = {"(return)", ""},         [ACTION_FAULT] = {"(fault)", "INT, ADDR"},
    [ACTION_TYPE] = {"(type)", "INBUF, SIZE"},  [ACTION_KEY] = {"(key)", "INT"},
    [ACTION_ARRIVE] = {"(arrive)", "INT"},      [ACTION_FEED] = {"(feed)", "INT, INBUF, SIZE"},
    [ACTION_REFUSE] = {"(refuse)", "INT, INT"}, [ACTION_RELOAD] = {"(reload)", ""},
};

static enum kind kind_named(const char *text)
{
    static const struct {
        const char *prefix;
        enum kind kind;
    } kinds[] = {{"FD", KIND_FD},        {"INT", KIND_INT},     {"UINT", KIND_INT},   {"SIZE", KIND_SIZE},
                 {"LONG", KIND_SIZE},    {"FLAGS", KIND_FLAGS}, {"MODE", KIND_FLAGS}, {"SIGNAL", KIND_SIGNAL},
                 {"ADDR", KIND_ADDRESS}, {"OUT", KIND_ADDRESS}, {"PATH", KIND_PATH},  {"IN", KIND_INPUT}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!strncmp(text, kinds[i].prefix, strlen(kinds[i].prefix)))
            return kinds[i].kind;
    return KIND_ANY;
}

const struct signature *signature_of(unsigned action)
{
    static struct signature signatures[SYSCALL_LIMIT];
    struct signature *signature = &signatures[action];
    if (signature->name || !rows[action].name)
        return signature;
    signature->name = rows[action].name;
    for (const char *text = rows[action].arguments; *text; text += strspn(text, ", ")) {
        signature->kinds[signature->count++] = kind_named(text);
        text += strcspn(text, ",");
    }
    return signature;
}

#define PICK(choices, choice) ((choices)[(choice) % COUNT_OF(choices)])

static uint64_t extreme(unsigned choice)
{
    static const int64_t values[EXTREMES] = {-1,
                                             -2,
                                             -4096,
                                             UINT16_MAX,
                                             INT32_MAX,
                                             INT32_MIN,
                                             UINT32_MAX,
                                             1L << 32,
                                             1L << 47,
                                             1L << 62,
                                             INT64_MAX,
                                             INT64_MAX - 1,
                                             INT64_MAX - 0xfff,
                                             INT64_MIN,
                                             NEVER / SECOND - 1,
                                             SECOND - 1};
    return (uint64_t)PICK(values, choice);
}

static uint64_t address(unsigned choice)
{
    static const guest_addr places[] = {0,
                                        SCRIPT_OUTPUT,
                                        SCRIPT_OUTPUT,
                                        SCRIPT_OUTPUT + 4,
                                        SCRIPT_OUTPUT + 0x1000,
                                        SCRIPT_OUTPUT + 0x8000,
                                        SCRIPT_INPUTS,
                                        TINY_DATA + TINY_DATA_BYTES - 8,
                                        TINY_TEXT,
                                        0x500000,
                                        0x501000,
                                        0x503000};
    return PICK(places, choice);
}

uint64_t likely_number(enum kind kind, unsigned choice)
{
    static const uint64_t sizes[] = {0,   1,   2,    4,    8,    12,   16,   24,    28,    32,     64,  110,
                                     128, 256, 1000, 4095, 4096, 4097, 8192, 16384, 65536, 100000, MIB, GIB};
    static const enum kind mixed[] = {KIND_INT, KIND_SIZE, KIND_FLAGS, KIND_ADDRESS};
    if (choice >= TAG_EXTREME)
        return extreme(choice);
    if (kind == KIND_ANY) {
        kind = PICK(mixed, choice);
        choice /= COUNT_OF(mixed);
    }
    switch (kind) {
    case KIND_FD:
        return choice % 13 == 12 ? (uint64_t)AT_FDCWD : choice % 13;
    case KIND_SIZE:
        return PICK(sizes, choice);
    case KIND_FLAGS:
        return choice < 32    ? choice
               : choice < 128 ? 1U << choice % 32
               : choice < 176 ? 0
                              : 1U << choice % 24 | 2;
    case KIND_SIGNAL:
        return choice % (SIGNAL_COUNT + 2);
    case KIND_INT:
        return choice < 80 ? choice : choice % 8;
    default:
        return address(choice);
    }
}

static const char *const paths[] = {"a",
                                    "b",
                                    "d",
                                    "d/a",
                                    "d/d",
                                    "d/../b",
                                    "in",
                                    "",
                                    ".",
                                    "..",
                                    "/",
                                    "a/",
                                    "/tmp",
                                    "/tmp/a",
                                    "/dev/shm/a",
                                    "user.a",
                                    "user.b",
                                    "/bin/tiny",
                                    "/bin/dynamic",
                                    "/bin/script",
                                    "/data",
                                    "/data/text",
                                    "/data/link",
                                    "/work",
                                    "/work/file",
                                    "/etc/passwd",
                                    "/dev/null",
                                    "/dev/zero",
                                    "/dev/full",
                                    "/dev/urandom",
                                    "/dev/tty",
                                    "/dev/ptmx",
                                    "/dev/pts",
                                    "/dev/pts/0",
                                    "/dev/pts/1",
                                    "/dev/stdin",
                                    "/dev/fd/3",
                                    "/dev/fd/4",
                                    "/proc",
                                    "/proc/self",
                                    "/proc/1",
                                    "/proc/3",
                                    "/proc/3/task/3",
                                    "/proc/thread-self",
                                    "/proc/self/fd",
                                    "/proc/self/fdinfo/3",
                                    "/proc/self/task",
                                    "/proc/self/exe",
                                    "/proc/self/cwd",
                                    "/proc/self/maps",
                                    "/proc/self/smaps",
                                    "/proc/self/status",
                                    "/proc/self/stat",
                                    "/proc/self/comm",
                                    "/proc/self/cmdline",
                                    "/proc/self/environ",
                                    "/proc/self/limits",
                                    "/proc/self/mountinfo",
                                    "/proc/self/auxv",
                                    "/proc/self/io",
                                    "/proc/3/status",
                                    "/proc/3/maps",
                                    "/proc/3/stat",
                                    "/proc/3/fd",
                                    "/proc/1/status",
                                    "/proc/net/tcp",
                                    "/proc/net/tcp6",
                                    "/proc/net/udp",
                                    "/proc/net/unix",
                                    "/proc/net/dev",
                                    "/proc/meminfo",
                                    "/proc/cpuinfo",
                                    "/proc/stat",
                                    "/proc/loadavg",
                                    "/proc/uptime",
                                    "/proc/vmstat",
                                    "/proc/glovebox/policy",
                                    "/proc/sys/kernel",
                                    "/proc/sys/kernel/random/uuid",
                                    "/sys",
                                    "/sys/devices/system/cpu",
                                    "/sys/devices/system/cpu/online",
                                    "/sys/fs/cgroup/memory.max",
                                    "status",
                                    "statm",
                                    "maps",
                                    "fd",
                                    "fdinfo",
                                    "task",
                                    "exe",
                                    "root",
                                    "cmdline",
                                    "3"};

const char *likely_path(unsigned choice)
{
    return PICK(paths, choice);
}
