/* The real request, made with libcurl. A transfer keeps its connection to the origin between requests. */
#pragma once

#include "host/connector/briefing.h"
#include "host/connector/worker/reply.h"

struct transfer;

/* Call it once, before any thread starts. */
bool transfers_initialise(void);

/* NULL when memory is short. The briefing outlives the transfer. */
struct transfer *transfer_create(const struct briefing *briefing);
void transfer_free(struct transfer *transfer); /* accepts NULL */

/* Streams a permitted request up and its reply down. False if that failed, and then the guest has been told
 * why unless the reply had begun. It stops as soon as the guest's connection closes. */
bool transfer_perform(struct transfer *transfer, struct guest *guest, struct http_request *request,
                      struct reply *reply);
