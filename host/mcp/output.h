/* Standard output, which carries the protocol and nothing else. */
#pragma once

/* Writes a whole line, from any thread, and frees it. The server ends if the client can no longer hear it. */
void send_line(char *line);
