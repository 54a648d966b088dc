/* The broker, facing a sentry that has been taken over. An input is a byte of settings, then steps with "~~"
 * between them: see `take_step`. The dial is a mock that gives a socket pair, and no socket can be made. */
#include "base/egress.h"
#include "base/introduction.h"
#include "base/scope.h"
#include "base/view_message.h"
#include "host/broker/launch.h"
#include "host/broker/receiver.h"
#include "host/broker/relay.h"
#include "host/egress/dial.h"
#include "host/egress/service.h"
#include "tests/fuzz/support/broker_files.h"
#include "tests/fuzz/support/file_answers.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/text.h"
#include "tests/support/cell_frames.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    WITH_OUT = 1,
    WITH_TRACE = 2,
    WITH_TERMINAL = 4,
    WITH_TIGHT_LIMITS = 8,
    AS_FILE_CLIENT = 16,
    AS_CELL_CLIENT = 32
};
enum { PEERS = 4, SETTLING_ROUNDS = 3, COUNTED_FDS = 256 };

/* The far ends of sockets that the broker holds. A new one takes the place of the oldest. */
struct peers {
    int fds[PEERS];
    size_t count;
};

static struct {
    struct loop loop;
    struct launched_sentry sentry;
    int channels[CHANNEL_END]; /* the sentry's ends */
    int streams[2], trace[2];  /* the broker's end, then the caller's */
    uint64_t output_bytes;
    struct peers links, upstreams;
    struct job job;
    struct egress_options options;
    struct run_result result;
    struct caller_terminal terminal;
    struct receiver receiver;
    struct relay relay;
    struct egress_service egress;
} run;

static int pty[2], own_pidfd;
static char buffer[2 * STREAM_MESSAGE_MAX];

int socket(int domain, int type, int protocol)
{
    oracle_failed(__FILE__, __LINE__, "only the dial makes a socket");
}

static void make_pair(int type, int *first, int *second)
{
    int ends[2];
    MUST(!socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends));
    *first = ends[0];
    *second = ends[1];
}

static void add_peer(struct peers *peers, int fd)
{
    int *slot = &peers->fds[peers->count++ % PEERS];
    scope_close(slot);
    *slot = fd;
}

static void finish_dial(struct timer *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, deadline);
    int ours = -ECONNREFUSED, theirs;
    if (dial->port != 80) {
        make_pair(SOCK_STREAM, &ours, &theirs);
        add_peer(&run.upstreams, theirs);
    }
    dial->done(dial, ours);
}

void dial_start(struct dial *dial)
{
    MUST(!strcmp(dial->name, "db.test") ? dial->port == 5432 : ends_with(dial->name, ".site.test"));
    dial->deadline.expired = finish_dial;
    timer_start(&run.loop, &dial->deadline, 0);
}

void dial_cancel(struct dial *dial)
{
    timer_stop(&run.loop, &dial->deadline);
}

static int broker_end(int channel)
{
    return run.sentry.channels[channel - CHANNEL_FIRST];
}

static void start_network(bool tight)
{
    struct strings warnings = {0};
    run.options = (struct egress_options){.max_connections = tight ? 2 : UNLIMITED_CONNECTIONS,
                                          .max_sent = tight ? 100 : UINT64_MAX};
    MUST(!strings_add(&run.options.rules, "*.site.test") && !strings_add(&run.options.rules, "db.test:5432"));
    MUST(!egress_setup_create(&run.options, &run.job.network, &warnings, &run.result.problem));
    run.egress.gateway = (struct gateway){.loop = &run.loop,
                                          .setup = run.job.network,
                                          .record = &run.result.network,
                                          .denied = &run.result.notes[NOTE_DENIED]};
    run.egress.requests_channel = broker_end(CHANNEL_NETWORK);
    run.egress.arrivals_channel = broker_end(CHANNEL_ARRIVALS);
    egress_start(&run.egress);
}

static void start(unsigned settings)
{
    memset(&run, 0, sizeof run);
    for (size_t i = 0; i < PEERS; i++)
        run.links.fds[i] = run.upstreams.fds[i] = -1;
    run.sentry.pidfd = own_pidfd;
    for (int channel = CHANNEL_FIRST; channel < CHANNEL_END; channel++)
        make_pair(SOCK_SEQPACKET, &run.sentry.channels[channel - CHANNEL_FIRST], &run.channels[channel]);
    MUST(!setsockopt(broker_end(CHANNEL_PROCESSES), SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
    make_pair(SOCK_STREAM, &run.streams[0], &run.streams[1]);
    make_pair(SOCK_STREAM, &run.trace[0], &run.trace[1]);

    uint64_t limit = settings & WITH_TIGHT_LIMITS ? 200 : MIB;
    int out = broker_files_open_out();
    run.job = (struct job){.limits = {.memory = limit, .output = limit, .files = limit},
                           .view = broker_files_view(),
                           .out_path = "out",
                           .out_fd = settings & WITH_OUT ? out : -1,
                           .trace_fd = settings & WITH_TRACE ? run.trace[0] : -1};
    receiver_start(&run.receiver, &run.loop, broker_end(CHANNEL_CONTROL), &run.job, &run.result);
    relay_start(&run.relay, &run.loop, broker_end(CHANNEL_STREAMS),
                (int[]){run.streams[0], run.streams[0], run.streams[0]}, limit);
    struct request request = {.terminal = settings & WITH_TERMINAL ? 1U << STREAM_STDIN : 0};
    terminal_open(&run.terminal, &request, (int[]){pty[1], -1, -1});
    run.terminal.output = run.streams[0];
    if (request.terminal)
        relay_use_terminal(&run.relay, &run.terminal, request.terminal);
    start_network(settings & WITH_TIGHT_LIMITS);
}

static uint64_t drain(int fd)
{
    uint64_t total = 0;
    for (long got; (got = read(fd, buffer, sizeof buffer)) > 0;)
        total += (uint64_t)got;
    return total;
}

/* Sends the bytes, with zeros after them up to `least`. */
static void put(int fd, struct input bytes, size_t least)
{
    memset(buffer, 0, least);
    memcpy(buffer, bytes.data, MIN(bytes.size, sizeof buffer));
    (void)send(fd, buffer, MIN(MAX(bytes.size, least), sizeof buffer), 0);
}

/* A message whose length is its first two bytes, doubled. */
static void put_long(int fd, struct input bytes)
{
    size_t size = 2 * input_number(&bytes, 2);
    put(fd, bytes, size);
}

/* Gives the descriptor that came with the answer, or -1. */
static int take_answer(int channel)
{
    struct channel_fds fds = {0};
    channel_receive(run.channels[channel], buffer, sizeof buffer, &fds, MSG_DONTWAIT);
    MUST(fds.count <= 1);
    return fds.count ? fds.fds[0] : -1;
}

static void ask_view(struct input request)
{
    put(run.channels[CHANNEL_FILES], request, 0);
    view_serve(run.job.view, broker_end(CHANNEL_FILES));
    struct channel_fds fds = {0};
    channel_receive(run.channels[CHANNEL_FILES], buffer, sizeof buffer, &fds, MSG_DONTWAIT);
    for (size_t i = 0; i < fds.count; i++)
        must_be_in_view(fds.fds[i]);
    channel_close_fds(&fds);
}

/* The sender is the sentry itself and not its child, so it gets nothing. */
static void introduce(struct input message)
{
    put(run.channels[CHANNEL_PROCESSES], message, 0);
    sentry_serve_introduction(&run.sentry);
    MUST(take_answer(CHANNEL_PROCESSES) < 0);
}

static void ask_network(struct input request, size_t least)
{
    put(run.channels[CHANNEL_NETWORK], request, least);
    loop_wait(&run.loop, 0);
    int link = take_answer(CHANNEL_NETWORK);
    if (link >= 0)
        add_peer(&run.links, link);
}

static void act_as_peer(int *fd, struct input step)
{
    char action = (char)input_number(&step, 1);
    if (action == 'w')
        put(*fd, step, 0);
    else if (action == 'W')
        put_long(*fd, step);
    else if (action == 'r')
        drain(*fd);
    else if (action == 's')
        shutdown(*fd, SHUT_WR);
    else if (*fd >= 0)
        close(take_fd(fd));
}

static void take_step(struct input step)
{
    switch (input_number(&step, 1)) {
    case 'c':
        act_as_peer(&run.channels[CHANNEL_CONTROL], step);
        break;
    case 'o':
        put(run.channels[CHANNEL_CONTROL], step, sizeof(struct control_header) + sizeof(struct outcome));
        break;
    case 'n':
        put(run.channels[CHANNEL_CONTROL], step, sizeof(struct control_header) + sizeof(struct tally_entry));
        break;
    case 's':
        act_as_peer(&run.channels[CHANNEL_STREAMS], step);
        break;
    case 'v':
        ask_view(step);
        break;
    case 'i':
        introduce(step);
        break;
    case 'e':
        ask_network(step, sizeof(struct egress_request));
        break;
    case 'E':
        ask_network(step, 0);
        break;
    case 'l':
        act_as_peer(&run.links.fds[input_number(&step, 1) % PEERS], step);
        break;
    case 'u':
        act_as_peer(&run.upstreams.fds[input_number(&step, 1) % PEERS], step);
        break;
    default: /* the caller reads, and types */
        run.output_bytes += drain(run.streams[1]);
        drain(run.trace[1]);
        put(run.streams[1], step, 0);
    }
}

static void check_result(const struct run_result *result)
{
    AUTO_FREE char *report = result_report(result);
    must_be_json_line(report);
    must_escape_well(result->problem.message);
    must_escape_well(result->network.hint);
    MUST(result_exit_status(result) >= 0 && result_exit_status(result) <= UINT8_MAX);
}

static void finish(void)
{
    receiver_finish(&run.receiver);
    relay_detach(&run.relay);
    egress_detach(&run.egress);
    egress_finish(&run.egress);
    relay_finish(&run.relay);
    terminal_close(&run.terminal);
    MUST(!run.loop.watch_count && loop_next_deadline(&run.loop) == NEVER && !run.egress.gateway.pipes);
    MUST(run.output_bytes + drain(run.streams[1]) <= run.job.limits.output);
    MUST(run.egress.gateway.sent <= run.options.max_sent);
    broker_files_close_out(run.job.limits.files);
    check_result(&run.result);

    result_free(&run.result);
    view_destroy(run.job.view);
    egress_setup_free(run.job.network);
    strings_free(&run.options.rules);
    for (int channel = CHANNEL_FIRST; channel < CHANNEL_END; channel++) {
        close(broker_end(channel));
        scope_close(&run.channels[channel]);
    }
    for (size_t i = 0; i < PEERS; i++) {
        scope_close(&run.links.fds[i]);
        scope_close(&run.upstreams.fds[i]);
    }
    for (size_t i = 0; i < 2; i++) {
        close(run.streams[i]);
        close(run.trace[i]);
    }
}

static size_t count_open_fds(void)
{
    struct pollfd fds[COUNTED_FDS];
    for (int fd = 0; fd < COUNTED_FDS; fd++)
        fds[fd] = (struct pollfd){.fd = fd};
    poll(fds, COUNTED_FDS, 0);
    size_t count = 0;
    for (int fd = 0; fd < COUNTED_FDS; fd++)
        count += !(fds[fd].revents & POLLNVAL);
    return count;
}

static struct terminal_modes pty_modes(void)
{
    struct terminal_modes modes;
    MUST(!ioctl(pty[1], TERMINAL_GET_MODES, &modes));
    return modes;
}

static void read_cell_frames(struct input input)
{
    size_t first_piece = input_number(&input, 1) + 1, later_pieces = input_number(&input, 1) + 1, size,
           split_size;
    const char *stream = (const char *)input.data;
    AUTO_FREE char *whole = transcribe_frames(stream, input.size, SIZE_MAX, SIZE_MAX, &size);
    AUTO_FREE char *split = transcribe_frames(stream, input.size, first_piece, later_pieces, &split_size);
    MUST(size == split_size && !memcmp(whole, split, size));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    signal(SIGPIPE, SIG_IGN);
    broker_files_create();
    own_pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    MUST(own_pidfd >= 0 && !openpty(&pty[0], &pty[1], NULL, NULL, NULL));
    return unsetenv("GLOVEBOX_PROXY");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    size_t open_fds = count_open_fds();
    struct terminal_modes first = pty_modes();
    unsigned settings = (unsigned)input_number(&input, 1);
    if (settings & AS_CELL_CLIENT) {
        read_cell_frames(input);
        return 0;
    }
    if (settings & AS_FILE_CLIENT) {
        answer_file_client(input);
        MUST(count_open_fds() == open_fds);
        return 0;
    }
    start(settings);
    while (input.size && !run.relay.violated && !run.relay.over_limit) {
        take_step(input_until(&input, "~~"));
        for (int round = 0; round < SETTLING_ROUNDS; round++)
            loop_wait(&run.loop, 0);
    }
    struct terminal_modes changed = pty_modes();
    MUST(changed.local & ISIG && changed.keys[VINTR] == first.keys[VINTR]);
    finish();
    struct terminal_modes last = pty_modes();
    MUST(!memcmp(&first, &last, sizeof first) && count_open_fds() == open_fds);
    return 0;
}
