/* Feeds streams to a sniffer whose policy allows good.test and the names under it. */
#pragma once

#include "host/policy/sniff.h"

struct sniffer *traffic_sniffer(void);

/* Whole, a byte at a time and in pieces of other sizes, all of it passes unchanged with nothing left held. */
void traffic_passes(const char *data, size_t size);

/* In any pieces it is denied, with these words in the offence. Returns the most bytes that got through. */
size_t traffic_denied(const char *data, size_t size, enum sniff_verdict verdict, const char *words);

/* Random changes to the stream give the same verdict in any pieces, and only its own bytes come out. */
void traffic_mutate(const char *data, size_t size);
