/* glovebox cp */
#pragma once

/* `words` start at the command's name. Gives the exit status. */
int command_copy(char *const *words);
