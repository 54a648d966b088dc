/* Snapshots whose checksums hold. The mutator takes them from the scenarios, so there are no seed files.
 *
 *   input: a scenario, a step (a byte each), the files' records, PART_BREAK, the processes' records
 *
 * The pages are zeros. A snapshot that is accepted plays the rest of that scenario, tries each descriptor,
 * and is saved again. */
#include "base/scope.h"
#include "base/snapshot/format.h"
#include "tests/fuzz/support/calls/writer.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/records.h"
#include "tests/fuzz/support/sweep.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *data, size_t capacity, unsigned seed);

enum {
    HEAD_BYTES = 2,
    MAX_SCENARIOS = 256,
    PAGES = 255,
    PAGES_BYTES = (PAGES + 1) * PAGE_BYTES,
    TRIED_DESCRIPTORS = 10
};

static struct machine machine;
static struct script scripts[MAX_SCENARIOS];
static struct playback playbacks[MAX_SCENARIOS];
static struct snapshot_header header;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (size_t i = 0; i < scenario_count(); i++) {
        scenario_compile(i, &scripts[i]);
        script_play(scripts[i].bytes, scripts[i].size, (struct planned_fault){0}, &playbacks[i]);
    }
    struct config config = machine_default_config();
    MUST(machine_start(&machine, &config) == 0);
    AUTO_FD fd = machine_save_and_stop(&machine);
    MUST(pread(fd, &header, sizeof header, 0) == sizeof header);
    return 0;
}

static void append_part(int fd, struct snapshot_trailer *trailer, enum snapshot_part part, const void *bytes,
                        size_t size)
{
    trailer->parts[part].size = size;
    trailer->parts[part].checksum = snapshot_checksum(bytes, size);
    MUST(write(fd, bytes, size) == (long)size);
}

static int assemble(struct input records)
{
    static const uint64_t checksums[PAGES_BYTES / SNAPSHOT_BLOCK_BYTES];
    int fd = memfd_create("snapshot", MFD_CLOEXEC);
    MUST(write(fd, &header, sizeof header) == sizeof header && lseek(fd, PAGES_BYTES, SEEK_SET) > 0);
    struct snapshot_trailer trailer = {.header = header, .parts[PART_PAGES].size = PAGES_BYTES};
    struct input files = input_until(&records, PART_BREAK);
    input_take(&records, 1);
    append_part(fd, &trailer, PART_CHECKSUMS, checksums, sizeof checksums);
    append_part(fd, &trailer, PART_FILES, files.data, files.size);
    append_part(fd, &trailer, PART_PROCESSES, records.data, records.size);
    trailer.checksum = snapshot_checksum(&trailer, offsetof(struct snapshot_trailer, checksum));
    MUST(write(fd, &trailer, sizeof trailer) == sizeof trailer);
    return fd;
}

static void try_descriptors(struct script *script)
{
    for (int fd = 0; fd < TRIED_DESCRIPTORS; fd++) {
        CALL(fcntl, fd, F_SETFL, O_NONBLOCK);
        CALL(fstat, fd, OUT);
        CALL(poll, RECORD(fd | 0xffffL << 32), 1, 0);
        CALL(write, fd, "line\177\n", 8);
        CALL(recvmsg, fd, RECORD(OUT, 128, RECORD(OUT, 100), 1, OUT + 256, 256), MSG_PEEK);
        CALL(read, fd, OUT, 5000);
        CALL(accept, fd, OUT, RECORD(128));
        CALL(epoll_wait, fd, OUT, 4, 0);
        CALL(getdents64, fd, OUT, 4096);
        CALL(shutdown, fd, SHUT_WR);
    }
    static const char *const paths[] = {"/proc/self/smaps", "/proc/self/stat", "/proc/self/status",
                                        "/proc/net/unix", "/proc/net/tcp"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct value file = CALL(open, paths[i], O_RDONLY | O_NONBLOCK);
        CALL(read, file, OUT, 4096);
    }
    CALL(fork);
    CALL(wait4, -1, OUT, WNOHANG, OUT);
    ACT(ACTION_WAIT, 200000);
}

static void run_on(size_t scenario, size_t step)
{
    static struct script probe = {.size = 1, .task = FIRST_TASK};
    if (!probe.steps)
        try_descriptors(&probe);
    struct playback playback = playbacks[scenario];
    playback.steps = MIN(step, playback.steps);
    script_continue(&machine, scripts[scenario].bytes, scripts[scenario].size, SCRIPT_MAX_STEPS, &playback);
    script_continue(&machine, probe.bytes, probe.size, SCRIPT_MAX_STEPS, &(struct playback){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    size_t scenario = input_number(&input, 1) % scenario_count(), step = input_number(&input, 1);
    AUTO_FD fd = assemble(input);
    struct config config = script_config(scripts[scenario].bytes[0]);
    sweep_start();
    if (machine_restore(&machine, &config, fd) < 0) {
        MUST(machine.kernel.outcome.message[0]);
        machine_abandon(&machine);
        sweep_up();
        return 0;
    }
    sweep_cancel();
    run_on(scenario, step);
    scope_close(&(int){machine_save_and_stop(&machine)});
    return 0;
}

static size_t copy_part(int fd, enum snapshot_part part, uint8_t *data, size_t size, size_t capacity)
{
    struct snapshot_trailer trailer;
    const char *problem = NULL;
    AUTO_FREE char *bytes = NULL;
    MUST(!snapshot_read_trailer(fd, &trailer, &problem) &&
         !snapshot_read_part(fd, &trailer, part, &bytes, &problem));
    size_t length = MIN(trailer.parts[part].size, capacity - size);
    memcpy(data + size, bytes, length);
    return size + length;
}

/* A scenario's snapshot at some step. Gives 0 if the scenario has ended by then. */
static size_t take_seed(uint8_t *data, size_t capacity, unsigned seed)
{
    size_t scenario = (size_t)rand_r(&seed) % scenario_count(), size = HEAD_BYTES;
    const struct script *script = &scripts[scenario];
    struct config config = script_config(script->bytes[0]);
    struct playback playback = {0};
    MUST(machine_start(&machine, &config) == 0);
    script_continue(&machine, script->bytes, script->size, 1 + (size_t)rand_r(&seed) % script->steps,
                    &playback);
    AUTO_FD fd = machine_save_and_stop(&machine);
    if (fd < 0 || capacity < HEAD_BYTES + sizeof PART_BREAK)
        return 0;
    data[0] = (uint8_t)scenario;
    data[1] = (uint8_t)playback.steps;
    size = copy_part(fd, PART_FILES, data, size, capacity - sizeof PART_BREAK);
    memcpy(data + size, PART_BREAK, sizeof PART_BREAK);
    return copy_part(fd, PART_PROCESSES, data, size + sizeof PART_BREAK, capacity);
}

static size_t mutate(uint8_t *data, size_t size, size_t capacity, const uint8_t *other, size_t other_size,
                     unsigned seed)
{
    if (size <= HEAD_BYTES || other_size <= HEAD_BYTES)
        return size;
    return HEAD_BYTES + records_mutate(data + HEAD_BYTES, size - HEAD_BYTES, capacity - HEAD_BYTES,
                                       other + HEAD_BYTES, other_size - HEAD_BYTES, seed);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    enum { MUTATIONS_PER_SEED = 40 };
    bool framed = size > HEAD_BYTES && record_size(data + HEAD_BYTES, size - HEAD_BYTES);
    size_t fresh = !framed || seed % MUTATIONS_PER_SEED == 0 ? take_seed(data, capacity, seed) : 0;
    return fresh ? fresh : mutate(data, size, capacity, data, size, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *data, size_t capacity, unsigned seed)
{
    memcpy(data, first, MIN(first_size, capacity));
    return mutate(data, MIN(first_size, capacity), capacity, second, second_size, seed);
}
