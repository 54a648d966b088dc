/* The glovebox command: a client of libglovebox. */
#include "host/cli/commands.h"
#include "host/cli/messages.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Otherwise the next file to be opened would become a standard stream. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(STATUS_FAILED);
}

int main(int count, char **words)
{
    fill_closed_streams();
    signal(SIGCHLD, SIG_DFL);
    if (count < 2) {
        say("a command is needed, such as run or exec; see glovebox --help");
        return STATUS_FAILED;
    }
    if (!strcmp(words[1], "--version")) {
        printf("glovebox %s\n", glovebox_version());
        return finish_output(0);
    }
    const struct subcommand *command = find_subcommand(asks_for_help(words[1]) ? "help" : words[1]);
    if (!command)
        return STATUS_FAILED;
    return count > 2 && asks_for_help(words[2]) ? print_command_help(command->name)
                                                : command->main(words + 1);
}
