#include "host/cli/listing.h"

#include "base/scope.h"
#include "host/cli/messages.h"
#include "host/text/escape.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <string.h>

struct cell {
    char text[256];
};

static void format_rough_size(struct cell *cell, double bytes)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; bytes >= KIB && unit + 1 < COUNT_OF(units); unit++)
        bytes /= KIB;
    snprintf(cell->text, sizeof cell->text, "%.*f%s", unit && bytes < 10, bytes, units[unit]);
}

static struct cell format_cell(const cJSON *row, const struct column *column)
{
    struct cell cell = {"-"};
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(row, column->key);
    AUTO_FREE char *text =
        cJSON_IsString(value) ? escape_text(value->valuestring, ESCAPE_FOR_TERMINAL) : NULL;
    double number = cJSON_IsNumber(value) ? value->valuedouble : 0;
    struct tm date;
    if (text && text[0])
        snprintf(cell.text, sizeof cell.text, "%s", text);
    else if (column->kind == CELL_SIZE && number > 0)
        format_rough_size(&cell, number);
    else if (column->kind == CELL_DATE && number > 0 && localtime_r(&(time_t){(time_t)number}, &date))
        strftime(cell.text, sizeof cell.text, "%Y-%m-%d %H:%M", &date);
    return cell;
}

/* With `row` NULL, the headings. */
static void print_row(const cJSON *row, const struct column *columns, const size_t *widths)
{
    for (size_t i = 0; columns[i].heading; i++) {
        bool last = !columns[i + 1].heading;
        struct cell cell = format_cell(row, &columns[i]);
        printf("%-*s%s", last ? 0 : (int)widths[i], row ? cell.text : columns[i].heading, last ? "\n" : "  ");
    }
}

static int finish(cJSON *array)
{
    if (!array)
        say("out of memory");
    int status = array ? 0 : STATUS_FAILED;
    cJSON_Delete(array);
    return finish_output(status);
}

int print_table(const char *json, const struct column *columns)
{
    cJSON *array = cJSON_Parse(json);
    const cJSON *first = array ? array->child : NULL;
    size_t widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; columns[i].heading; i++) {
        widths[i] = strlen(columns[i].heading);
        for (const cJSON *row = first; row; row = row->next)
            widths[i] = MAX(widths[i], strlen(format_cell(row, &columns[i]).text));
    }
    print_row(NULL, columns, widths);
    for (const cJSON *row = first; row; row = row->next)
        print_row(row, columns, widths);
    return finish(array);
}

int print_lines(const char *json)
{
    cJSON *array = cJSON_Parse(json);
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next) {
        AUTO_FREE char *line = escape_text(item->valuestring, ESCAPE_FOR_TERMINAL);
        puts(line ? line : "");
    }
    return finish(array);
}
