/* The options of TCP. Those that tune retransmission and pacing are checked, kept and inherited, and have
 * nothing to act on: here no segment is ever lost or late. */
#include "net/inet/tcp.h"

#include "net/interface.h"

#include <string.h>

enum {
    DEFAULT_SEGMENT = 536,
    MIN_SEGMENT = 88,
    LOOPBACK_SEGMENT = 65483,
    MAX_KEEP_SECONDS = 32767,
    MAX_RETRIES = 127,
    DEFAULT_FIN_TIMEOUT = 60,
    MAX_FIN_TIMEOUT = 120,
    CONGESTION_NAME_BYTES = 16,
    INITIAL_WINDOW = 10,
    DEFAULT_REORDERING = 3,
};

static const char algorithms[CONGESTION_ALGORITHMS][CONGESTION_NAME_BYTES] = {"cubic", "reno"};

#define ROW(name, field, kind, initial, lowest, highest)                                    \
    {                                                                                       \
        SOL_TCP, name, offsetof(struct tcp_settings, field), kind, initial, lowest, highest \
    }

static const struct option_row rows[] = {
    ROW(TCP_NODELAY, no_delay, OPTION_FLAG, 0, 0, 0),
    ROW(TCP_CORK, cork, OPTION_FLAG, 0, 0, 0),
    ROW(TCP_QUICKACK, quick_ack, OPTION_FLAG, 1, 0, 0),
    ROW(TCP_KEEPIDLE, keep_idle, OPTION_RANGE, 7200, 1, MAX_KEEP_SECONDS),
    ROW(TCP_KEEPINTVL, keep_interval, OPTION_RANGE, 75, 1, MAX_KEEP_SECONDS),
    ROW(TCP_KEEPCNT, keep_count, OPTION_RANGE, 9, 1, MAX_RETRIES),
    ROW(TCP_SYNCNT, syn_retries, OPTION_RANGE, 6, 1, MAX_RETRIES),
    ROW(TCP_USER_TIMEOUT, user_timeout, OPTION_RANGE, 0, 0, INT_MAX),
    ROW(TCP_MAXSEG, max_segment, OPTION_RANGE, 0, 0, INT16_MAX),
    ROW(TCP_LINGER2, fin_timeout, OPTION_RANGE, DEFAULT_FIN_TIMEOUT, -1, MAX_FIN_TIMEOUT),
    ROW(TCP_DEFER_ACCEPT, defer_accept, OPTION_RANGE, 0, 0, INT_MAX),
    ROW(TCP_WINDOW_CLAMP, window_clamp, OPTION_RANGE, 0, INT_MIN, INT_MAX),
    ROW(TCP_NOTSENT_LOWAT, unsent_low_water, OPTION_RANGE, 0, INT_MIN, INT_MAX),
    ROW(TCP_FASTOPEN, fast_open, OPTION_RANGE, 0, 0, INT_MAX),
    ROW(TCP_THIN_LINEAR_TIMEOUTS, thin_timeouts, OPTION_RANGE, 0, 0, 1),
};

const struct option_table tcp_options = {rows, COUNT_OF(rows)};

void tcp_settings_reset(struct tcp_settings *settings)
{
    option_table_reset(&tcp_options, settings);
}

static int set_congestion(struct tcp_settings *settings, const struct option *option)
{
    if (!option->size)
        return -EINVAL;
    char name[CONGESTION_NAME_BYTES] = "";
    memcpy(name, option->bytes, MIN(option->size, sizeof name - 1));
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        if (!strcmp(name, algorithms[i])) {
            settings->congestion = (int)i;
            return 0;
        }
    }
    return -ENOENT;
}

int tcp_set_option(struct socket *socket, const struct option *option)
{
    struct tcp_settings *settings = &tcp_of(socket)->settings;
    if (option->level != SOL_TCP)
        return inet_set_option(socket, option);
    if (option->name == TCP_CONGESTION)
        return set_congestion(settings, option);
    if (option->name == TCP_ULP) /* there is no kernel TLS */
        return -ENOENT;

    struct option adjusted = *option;
    int number = option->number;
    if (option->name == TCP_MAXSEG && number && number < MIN_SEGMENT)
        return -EINVAL;
    if (option->name == TCP_LINGER2)
        adjusted.number = number ? MAX(MIN(number, MAX_FIN_TIMEOUT), -1) : DEFAULT_FIN_TIMEOUT;
    if (option->name == TCP_DEFER_ACCEPT)
        adjusted.number = MAX(number, 0);
    return option_table_set(&tcp_options, settings, &adjusted);
}

static uint32_t segment_size(const struct tcp_socket *self)
{
    if (self->settings.max_segment)
        return (uint32_t)self->settings.max_segment;
    return self->peer ? LOOPBACK_SEGMENT : DEFAULT_SEGMENT;
}

/* Linux's structure goes on past the C library's. */
struct full_tcp_info {
    struct tcp_info head;
    uint64_t pacing_rate, max_pacing_rate, bytes_acked, bytes_received;
    uint32_t segments_out, segments_in, unsent_bytes, least_round_trip, data_segments_in, data_segments_out;
    uint64_t delivery_rate, busy_time, receive_window_limited, send_buffer_limited;
    uint32_t delivered, delivered_marked;
    uint64_t bytes_sent, bytes_resent;
    uint32_t duplicates, reorderings, out_of_order, send_window;
};

static int answer_info(const struct tcp_socket *self, struct option *option)
{
    const struct socket *socket = &self->inet.socket;
    size_t unsent = tcp_unsent(self);
    struct full_tcp_info info = {
        .head = {.tcpi_state = (uint8_t)socket->state,
                 .tcpi_snd_mss = segment_size(self),
                 .tcpi_rcv_mss = segment_size(self),
                 .tcpi_advmss = segment_size(self),
                 .tcpi_unacked = socket->backlog_count,
                 .tcpi_sacked = socket->backlog_limit,
                 .tcpi_pmtu = self->peer ? LOOPBACK_MTU : 0,
                 .tcpi_snd_ssthresh = INT_MAX,
                 .tcpi_snd_cwnd = INITIAL_WINDOW,
                 .tcpi_reordering = DEFAULT_REORDERING,
                 .tcpi_rcv_space = (uint32_t)socket->settings.receive_buffer},
        .pacing_rate = UINT64_MAX,
        .max_pacing_rate = UINT64_MAX,
        .bytes_acked = self->sent - MIN(self->sent, unsent),
        .bytes_received = self->consumed + socket->received.bytes,
        .unsent_bytes = (uint32_t)unsent,
    };
    info.bytes_sent = info.bytes_acked;
    return option_answer(option, &info, sizeof info);
}

int tcp_get_option(struct socket *socket, struct option *option)
{
    const struct tcp_socket *self = tcp_of(socket);
    if (option->level != SOL_TCP)
        return inet_get_option(socket, option);
    switch (option->name) {
    case TCP_CONGESTION:
        return option_answer(option, algorithms[self->settings.congestion], CONGESTION_NAME_BYTES);
    case TCP_INFO:
        return answer_info(self, option);
    case TCP_MAXSEG:
        return option_answer_number(option, (int)segment_size(self));
    default:
        return option_table_get(&tcp_options, &self->settings, option);
    }
}
