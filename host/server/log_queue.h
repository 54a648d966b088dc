/* Lines on their way to standard error. A thread of its own writes them, so a reader that falls behind holds
 * no request up. Past a megabyte they are dropped and counted. */
#pragma once

/* 0, or an errno. */
int log_queue_start(void);

void log_queue_add(const char *text);

/* Waits until all is written, but no more than a second. */
void log_queue_flush(void);

unsigned long log_queue_dropped(void);
