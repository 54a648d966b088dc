/* Oracles for what Glovebox writes. They decode with glibc, so they share no fault with base/utf8.c. */
#pragma once

/* Once escaped for a terminal, the raw text is UTF-8 with no control characters. */
void must_escape_well(const char *raw);
/* One line of JSON, in UTF-8. */
void must_be_json_line(const char *text);
