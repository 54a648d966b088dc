#pragma once

#include <stdbool.h>

/* Denies this process and its descendants all that the host's Landlock can: opening any file, TCP, and
 * reaching other processes. False if the host has no Landlock. */
bool landlock_deny_everything(void);
