/* A broker with no thread or process of its own. The linker's --wrap moves the sentry's fixed channel numbers
 * to socket pairs here, and each message is answered as it is sent. Files come from the real view.
 *
 * It allows the names that start with "a". Output, and what is sent on a link, are thrown away. */
#pragma once

#include "base/config.h"
#include "base/egress.h"

/* Made on first use, and kept: /bin/tiny, /bin/dynamic, /bin/script, /data/text, /data/link, /work/file. */
struct view *mock_view(void);

/* With a `snapshot`, which it borrows, it plays the keeper of a lasting sandbox. Otherwise that is -1. */
void mock_broker_start(const struct config *config, int snapshot);
void mock_broker_stop(void);

/* True if the loop's last look found a descriptor ready, so there may be more. */
bool mock_broker_was_heard(void);

/* What the next request for standard input will get; none at all is its end. */
void mock_broker_type(const void *text, size_t size);

/* A signal from the terminal, with a new window size. */
void mock_broker_signal(int32_t signal);

/* An outside connection to a published port. */
void mock_broker_arrive(uint16_t port);

/* The far end of the newest link sends LINK_DATA, LINK_SPLICED or LINK_END. Anything else is a failure. */
void mock_broker_feed(enum link_message kind, const void *data, size_t size);
