/* Makes the ledger refuse a chosen request. The linker's --wrap puts this in front of the ledger, so the
 * product has no hook. */
#pragma once

#include "base/macros.h"

enum fault_kind {
    FAULT_ONCE,
    FAULT_EXHAUST, /* the limit drops to what is in use, and stays there */
};

/* Refuses the `nth` request from now, counting from 1. */
void faults_arm(uint64_t nth, enum fault_kind kind);
void faults_clear(void);

/* True from the refusal until faults_arm or faults_clear. */
bool faults_struck(void);
