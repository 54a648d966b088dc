/* The descriptors with which the library starts glovebox-broker, which runs one command in a sandbox of its
 * own. Standard input and output are the guest's, and standard error is a file for Glovebox's own lines. */
#pragma once

#define BROKER_NAME "glovebox-broker"

enum {
    BROKER_GUEST_ERROR = 3,
    BROKER_ORDER, /* a file: see order_write. At the end it holds the exit status as one byte, then the report
                   */
    BROKER_TETHER, /* a pipe that the caller never writes to; when it closes, the run is stopped */
    BROKER_FDS,
};
