/* Checks that what a guest sends on a connection names only hosts that the policy allows: the server name of
 * a TLS ClientHello, and the Host and target of each HTTP request. It sees hostile bytes, in any pieces. */
#pragma once

#include "base/egress.h"

struct sniffer;

/* `name` has been through name_normalise. */
typedef bool sniffer_judge(void *state, const char *name);

/* NULL when memory is short. */
struct sniffer *sniffer_create(sniffer_judge *allowed, void *state);
void sniffer_free(struct sniffer *sniffer); /* accepts NULL */

enum sniff_verdict { SNIFF_PASS, SNIFF_DENIED_TLS, SNIFF_DENIED_HTTP };

/* Takes the guest's next bytes, and gives those that may now go upstream. It holds back an unfinished
 * ClientHello or request head, up to a fixed bound, so `*out` may be empty or include earlier bytes. It is
 * valid until the next call, and while `data` is. After a denial nothing more may be sent. */
enum sniff_verdict sniffer_feed(struct sniffer *sniffer, const char *data, size_t size, const char **out,
                                size_t *out_size);

/* The guest has ended its stream: gives what was held back, if that can be sent safely. */
enum sniff_verdict sniffer_finish(struct sniffer *sniffer, const char **out, size_t *out_size);

/* After a denial, the name, or a few words on what was malformed. Raw text. */
const char *sniffer_offence(const struct sniffer *sniffer);
