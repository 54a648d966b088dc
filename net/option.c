#include "net/option.h"

#include <string.h>

int option_answer(struct option *option, const void *value, size_t size)
{
    option->size = MIN(option->size, size);
    memcpy(option->bytes, value, option->size);
    return 0;
}

int option_answer_number(struct option *option, int number)
{
    return option_answer(option, &number, sizeof number);
}

int option_read(const struct option *option, void *value, size_t size)
{
    if (option->size < size)
        return -EINVAL;
    memcpy(value, option->bytes, size);
    return 0;
}

static const struct option_row *find_row(const struct option_table *table, const struct option *option)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].level == option->level && table->rows[i].name == option->name)
            return &table->rows[i];
    return NULL;
}

static void store(const struct option_row *row, void *settings, int number)
{
    memcpy((char *)settings + row->offset, &number, sizeof number);
}

void option_table_reset(const struct option_table *table, void *settings)
{
    for (size_t i = 0; i < table->count; i++)
        store(&table->rows[i], settings, table->rows[i].initial);
}

int option_table_set(const struct option_table *table, void *settings, const struct option *option)
{
    const struct option_row *row = find_row(table, option);
    if (!row)
        return -ENOPROTOOPT;
    int number = 0;
    TRY(option_read(option, &number, sizeof number));

    if (row->kind == OPTION_FLAG)
        number = number != 0;
    else if (row->kind == OPTION_RESETTABLE && number == -1)
        number = row->initial;
    else if (number < row->lowest || number > row->highest)
        return -EINVAL;
    store(row, settings, number);
    return 0;
}

int option_table_get(const struct option_table *table, const void *settings, struct option *option)
{
    const struct option_row *row = find_row(table, option);
    return row ? option_answer(option, (const char *)settings + row->offset, sizeof(int)) : -ENOPROTOOPT;
}
