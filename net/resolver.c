#include "net/resolver.h"

#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>

#define RESOLVER_ADDRESS 0x7f000035U

/* Offsets in the header, and the bits of its flags. */
enum { FLAGS = 2, QUESTIONS = 4, ANSWERS = 6, AUTHORITIES = 8, ADDITIONALS = 10 };
enum { IS_RESPONSE = 0x8000, OPERATION = 0x7800, RECURSION_DESIRED = 0x100, RECURSION_AVAILABLE = 0x80 };

static uint16_t read_word(const unsigned char *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static void write_word(unsigned char *bytes, unsigned word)
{
    bytes[0] = (unsigned char)(word >> 8);
    bytes[1] = (unsigned char)word;
}

static char *append_byte(char *text, unsigned char byte)
{
    if (byte >= 'A' && byte <= 'Z')
        byte += 'a' - 'A';
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_') {
        *text = (char)byte;
        return text + 1;
    }
    return text + snprintf(text, sizeof "\\255", "\\%03u", byte);
}

/* Returns the name's length on the wire. */
static long parse_name(const unsigned char *name, size_t size, char text[DNS_NAME_TEXT_BYTES])
{
    size = MIN(size, NS_MAXCDNAME);
    size_t at = 0;
    while (at < size && name[at]) {
        size_t length = name[at];
        if (length > NS_MAXLABEL || length >= size - at)
            return -EINVAL;
        if (at)
            *text++ = '.';
        for (size_t i = 1; i <= length; i++)
            text = append_byte(text, name[at + i]);
        at += length + 1;
    }
    if (!at)
        *text++ = '.';
    *text = '\0';
    return at < size ? (long)at + 1 : -EINVAL;
}

static bool is_edns_record(const unsigned char *record, size_t size)
{
    size_t fixed = 1 + NS_RRFIXEDSZ;
    return size >= fixed && !record[0] && read_word(record + 1) == ns_t_opt &&
           read_word(record + fixed - NS_INT16SZ) == size - fixed;
}

int dns_parse_query(const unsigned char *query, size_t size, struct dns_question *question)
{
    if (size < NS_HFIXEDSZ || read_word(query + FLAGS) & IS_RESPONSE)
        return -EINVAL;
    if (read_word(query + FLAGS) & OPERATION)
        return -EOPNOTSUPP;
    if (read_word(query + QUESTIONS) != 1 || read_word(query + ANSWERS) || read_word(query + AUTHORITIES))
        return -EINVAL;

    size_t at =
        NS_HFIXEDSZ + (size_t)TRY(parse_name(query + NS_HFIXEDSZ, size - NS_HFIXEDSZ, question->name));
    if (size - at < NS_QFIXEDSZ)
        return -EINVAL;
    question->type = read_word(query + at);
    question->class = read_word(query + at + NS_INT16SZ);
    question->end = at + NS_QFIXEDSZ;

    size_t rest = size - question->end;
    uint16_t additionals = read_word(query + ADDITIONALS);
    bool tidy = additionals ? additionals == 1 && is_edns_record(query + question->end, rest) : !rest;
    return tidy ? 0 : -EINVAL;
}

bool resolver_listens_at(const struct endpoint *endpoint)
{
    struct endpoint resolver = {address_from_ipv4(htonl(RESOLVER_ADDRESS)), NS_DEFAULTPORT};
    return endpoint_equal(endpoint, &resolver);
}

static void write_answer_header(unsigned char *header, ns_rcode code, unsigned questions)
{
    unsigned kept = read_word(header + FLAGS) & (OPERATION | RECURSION_DESIRED);
    write_word(header + FLAGS, kept | IS_RESPONSE | RECURSION_AVAILABLE | code);
    write_word(header + QUESTIONS, questions);
    memset(header + ANSWERS, 0, NS_HFIXEDSZ - ANSWERS);
}

size_t resolver_answer(struct net *net, unsigned char *query, size_t size)
{
    if (size < NS_HFIXEDSZ || read_word(query + FLAGS) & IS_RESPONSE)
        return 0;
    struct dns_question question;
    int result = dns_parse_query(query, size, &question);
    if (result < 0) {
        write_answer_header(query, result == -EOPNOTSUPP ? ns_r_notimpl : ns_r_formerr, 0);
        return NS_HFIXEDSZ;
    }
    net->denied(net->denied_state, "dns", question.name);
    write_answer_header(query, ns_r_refused, 1);
    return question.end;
}
