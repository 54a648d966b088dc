#include "tests/fuzz/support/text.h"

#include "base/scope.h"
#include "host/text/escape.h"
#include "tests/fuzz/support/fuzz.h"

#include <cJSON.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static void must_be_utf8_without(const char *text, size_t size, int (*forbidden)(wint_t))
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    MUST(utf8);
    locale_t before = uselocale(utf8);
    for (size_t at = 0; at < size;) {
        wchar_t point = 0;
        long length = (long)mbrtowc(&point, text + at, size - at, &(mbstate_t){0});
        MUST(length > 0 && point <= 0x10ffff && !forbidden(point));
        at += (size_t)length;
    }
    uselocale(before);
}

static int needs_json_escape(wint_t point)
{
    return point < ' ';
}

void must_escape_well(const char *raw)
{
    AUTO_FREE char *escaped = escape_text(raw, ESCAPE_FOR_TERMINAL);
    MUST(escaped && strlen(escaped) >= strlen(raw));
    must_be_utf8_without(escaped, strlen(escaped), iswcntrl);
}

void must_be_json_line(const char *text)
{
    MUST(text && *text && text[strlen(text) - 1] == '\n');
    must_be_utf8_without(text, strlen(text) - 1, needs_json_escape);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    MUST(cJSON_IsObject(json));
    cJSON_Delete(json);
}
