#include "base/streams.h"

#include <string.h>

const char *stream_next_record(struct stream_cursor *cursor, struct stream_record *record)
{
    if (cursor->remaining < sizeof *record)
        return NULL;
    memcpy(record, cursor->next, sizeof *record);
    if (record->size > cursor->remaining - sizeof *record)
        return NULL;
    const char *data = cursor->next + sizeof *record;
    cursor->next = data + record->size;
    cursor->remaining -= sizeof *record + record->size;
    return data;
}
