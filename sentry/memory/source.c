#include "sentry/memory/source.h"

int source_open(struct ledger *ledger, struct file *file, bool shared, bool writable, struct source **source)
{
    if (!file->ops->map)
        return -ENODEV;
    struct source *made = ledger_alloc(ledger, sizeof *made);
    if (!made)
        return -ENOMEM;
    int error = file->ops->map(file, shared, writable, &made->backing);
    if (error) {
        ledger_free(ledger, made);
        return error;
    }
    made->refs = REFCOUNT_ONE;
    made->ledger = ledger;
    made->shared = shared;
    made->file = file_get(file);
    made->backing.may_write = made->backing.may_write && file_writable(file);

    if (made->backing.anonymous)
        source_put(TAKE(made));
    *source = made;
    return 0;
}

struct source *source_get(struct source *source)
{
    if (source)
        refcount_get(&source->refs);
    return source;
}

void source_put(struct source *source)
{
    if (!source || !refcount_put(&source->refs))
        return;
    if (source->file->ops->unmap)
        source->file->ops->unmap(source->file, &source->backing);
    file_put(source->file);
    ledger_free(source->ledger, source);
}
