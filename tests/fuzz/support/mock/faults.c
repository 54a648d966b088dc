#include "tests/fuzz/support/mock/faults.h"

#include "base/ledger.h"
#include "tests/fuzz/support/mock/wrap.h"

static struct {
    uint64_t countdown;
    enum fault_kind kind;
    bool struck;
} fault;

void faults_arm(uint64_t nth, enum fault_kind kind)
{
    fault.countdown = nth;
    fault.kind = kind;
    fault.struck = false;
}

void faults_clear(void)
{
    faults_arm(0, FAULT_ONCE);
}

bool faults_struck(void)
{
    return fault.struck;
}

static bool refuses(struct ledger *ledger)
{
    if (!fault.countdown || --fault.countdown)
        return false;
    fault.struck = true;
    ledger->refusals++;
    if (fault.kind == FAULT_EXHAUST)
        ledger->limit = ledger_used(ledger);
    return true;
}

WRAP(bool, ledger_admits, struct ledger *ledger, uint64_t bytes)
{
    return !refuses(ledger) && real_ledger_admits(ledger, bytes);
}

WRAP(int, ledger_charge, struct ledger *ledger, uint64_t bytes)
{
    return bytes && refuses(ledger) ? -ENOMEM : real_ledger_charge(ledger, bytes);
}

WRAP(void *, ledger_alloc, struct ledger *ledger, size_t size)
{
    return refuses(ledger) ? NULL : real_ledger_alloc(ledger, size);
}

WRAP(void *, ledger_alloc_raw, struct ledger *ledger, size_t size)
{
    return refuses(ledger) ? NULL : real_ledger_alloc_raw(ledger, size);
}

WRAP(void *, ledger_realloc, struct ledger *ledger, void *memory, size_t size)
{
    return refuses(ledger) ? NULL : real_ledger_realloc(ledger, memory, size);
}

WRAP(char *, ledger_strdup, struct ledger *ledger, const char *text)
{
    return refuses(ledger) ? NULL : real_ledger_strdup(ledger, text);
}
