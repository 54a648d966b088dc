/* A request for one command, made from the library's arguments, with all that it borrows. */
#pragma once

#include "host/library/options.h"

struct order {
    struct request request;
    struct strings words;
    int source; /* the file that holds GLOVEBOX_SOURCE, or -1 */
};

/* It takes in all the options even if there is a problem already, so that a report can be written. Call
 * order_free afterwards, even after a failure. */
int order_create(struct order *order, const glovebox_options *options, int kind, const char *const *arguments,
                 struct problem *problem);
void order_free(struct order *order);

/* Writes the order as a whole into a file, for another process to read back. */
int order_write(int fd, const glovebox_options *options, int kind, const char *const *arguments);
int order_read(struct order *order, int fd, struct problem *problem);
