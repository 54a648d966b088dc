#include "net/egress/resolver.h"

#include "net/egress/broker.h"
#include "net/egress/stand_ins.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>

#define RESOLVER_ADDRESS 0x7f000035U

/* Offsets in the header, and the bits of its flags. */
enum { FLAGS = 2, QUESTIONS = 4, ANSWERS = 6, AUTHORITIES = 8, ADDITIONALS = 10 };
enum { IS_RESPONSE = 0x8000, OPERATION = 0x7800, RECURSION_DESIRED = 0x100, RECURSION_AVAILABLE = 0x80 };

/* Offsets in an EDNS record, and its size with no options. */
enum { EDNS_TYPE = 1, EDNS_PAYLOAD = 3, EDNS_HIGH_CODE = 5, EDNS_VERSION = 6, EDNS_BYTES = 1 + NS_RRFIXEDSZ };

enum { CODE_BITS = 4 }; /* of a response code, in the header */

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
    return size >= EDNS_BYTES && !record[0] && read_word(record + EDNS_TYPE) == ns_t_opt &&
           read_word(record + EDNS_BYTES - NS_INT16SZ) == size - EDNS_BYTES;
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

struct answer {
    unsigned char *bytes; /* zero past `size` */
    size_t size;
};

/* Its time to live is 0, so that no client remembers what a new policy may deny. */
static void add_record(struct answer *answer, ns_type type, const void *data, size_t size)
{
    unsigned char *record = answer->bytes + answer->size;
    write_word(record, NS_CMPRSFLGS << 8 | NS_HFIXEDSZ); /* points at the question's name */
    record += NS_INT16SZ;
    write_word(record, type);
    write_word(record + NS_INT16SZ, ns_c_in);
    write_word(record + NS_RRFIXEDSZ - NS_INT16SZ, (unsigned)size);
    memcpy(record + NS_RRFIXEDSZ, data, size);
    answer->size += NS_INT16SZ + NS_RRFIXEDSZ + size;
    write_word(answer->bytes + ANSWERS, 1);
}

static void add_name_record(struct answer *answer, const char *name)
{
    unsigned char labels[NS_MAXCDNAME] = {0};
    size_t size = strlen(name);
    for (size_t at = 0; at < size; at += labels[at] + 1U) {
        labels[at] = (unsigned char)strcspn(name + at, ".");
        memcpy(labels + at + 1, name + at, labels[at]);
    }
    add_record(answer, ns_t_ptr, labels, size + 2);
}

static void add_edns_record(struct answer *answer, ns_rcode code)
{
    unsigned char *record = answer->bytes + answer->size;
    write_word(record + EDNS_TYPE, ns_t_opt);
    write_word(record + EDNS_PAYLOAD, DNS_ANSWER_BYTES);
    record[EDNS_HIGH_CODE] = (unsigned char)(code >> CODE_BITS);
    answer->size += EDNS_BYTES;
    write_word(answer->bytes + ADDITIONALS, 1);
}

/* The name behind "1.0.18.198.in-addr.arpa", or NULL. */
static const char *name_in_reverse(struct net *net, const char *reversed)
{
    static const char suffix[] = ".in-addr.arpa";
    const char *end = strstr(reversed, suffix);
    char digits[INET_ADDRSTRLEN] = "";
    if (!end || strcmp(end, suffix) != 0 || (size_t)(end - reversed) >= sizeof digits)
        return NULL;
    memcpy(digits, reversed, (size_t)(end - reversed));
    in_addr_t backwards;
    if (inet_pton(AF_INET, digits, &backwards) != 1)
        return NULL;
    struct in6_addr address = address_from_ipv4(__builtin_bswap32(backwards));
    return stand_in_name(net, &address);
}

/* The broker records what it denies. What it is never asked is reported here. */
static bool is_allowed(struct net *net, const char *name)
{
    bool plain = name[0] != '.' && !strchr(name, '\\');
    int result = plain ? broker_allows(net, name) : -EINVAL;
    if (result < 0)
        net->denied(net->denied_state, "dns", name);
    return result > 0;
}

static ns_rcode resolve(struct net *net, const struct dns_question *question, struct answer *answer)
{
    int type = question->class == ns_c_in ? question->type : ns_t_invalid;
    const char *name = name_in_reverse(net, question->name);
    if (name) {
        if (type == ns_t_ptr)
            add_name_record(answer, name);
        return ns_r_noerror;
    }
    if (!is_allowed(net, question->name))
        return ns_r_refused;
    if (type == ns_t_a) {
        in_addr_t address;
        if (stand_in_assign(net, question->name, &address) < 0)
            return ns_r_servfail;
        add_record(answer, ns_t_a, &address, sizeof address);
    }
    return ns_r_noerror;
}

static ns_rcode fill_answer(struct net *net, const unsigned char *query, size_t size, struct answer *answer)
{
    struct dns_question question;
    int result = dns_parse_query(query, size, &question);
    if (result < 0)
        return result == -EOPNOTSUPP ? ns_r_notimpl : ns_r_formerr;

    /* Byte for byte, because some clients vary the case of a name and check that it comes back. */
    memcpy(answer->bytes + NS_HFIXEDSZ, query + NS_HFIXEDSZ, question.end - NS_HFIXEDSZ);
    answer->size = question.end;
    write_word(answer->bytes + QUESTIONS, 1);

    bool edns = size > question.end;
    ns_rcode code =
        edns && query[question.end + EDNS_VERSION] ? ns_r_badvers : resolve(net, &question, answer);
    if (edns)
        add_edns_record(answer, code);
    return code;
}

size_t resolver_answer(struct net *net, const unsigned char *query, size_t size,
                       unsigned char answer[DNS_ANSWER_BYTES])
{
    if (size < NS_HFIXEDSZ || read_word(query + FLAGS) & IS_RESPONSE)
        return 0;
    memset(answer, 0, DNS_ANSWER_BYTES);
    memcpy(answer, query, FLAGS);
    struct answer built = {answer, NS_HFIXEDSZ};
    unsigned code = fill_answer(net, query, size, &built) & ((1U << CODE_BITS) - 1);
    unsigned kept = read_word(query + FLAGS) & (OPERATION | RECURSION_DESIRED);
    write_word(answer + FLAGS, kept | IS_RESPONSE | RECURSION_AVAILABLE | code);
    return built.size;
}
