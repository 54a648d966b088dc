/* The built-in resolver, at 127.0.0.53:53. It asks the broker whether a name is allowed, and answers
 * with a stand-in or with REFUSED. No query goes any further. */
#pragma once

#include "net/inet/address.h"
#include "net/state.h"

/* Room for a name of the greatest length with every byte escaped. */
enum { DNS_NAME_TEXT_BYTES = 1024 };

/* No answer is ever too long for plain UDP. */
enum { DNS_ANSWER_BYTES = 512 };

struct tcp_socket;

struct dns_question {
    /* In lower case, with no final dot. Any byte but a letter, digit, '-' or '_' is written as \DDD. */
    char name[DNS_NAME_TEXT_BYTES];
    uint16_t type, class;
    size_t end; /* where the question stops in the query */
};

/* Accepts a standard query with one uncompressed question, and at most an EDNS record after it.
 * -EOPNOTSUPP for another operation, and -EINVAL for anything else. */
int dns_parse_query(const unsigned char *query, size_t size, struct dns_question *question);

bool resolver_listens_at(const struct endpoint *endpoint);

/* Returns the answer's size, or 0 if none is due. */
size_t resolver_answer(struct net *net, const unsigned char *query, size_t size,
                       unsigned char answer[DNS_ANSWER_BYTES]);

/* Establishes the client's connection, and serves it until it ends. */
int resolver_accept(struct tcp_socket *client);
