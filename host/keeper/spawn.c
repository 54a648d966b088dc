#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/text/orphan.h"
#include "host/text/programs.h"

#include <sys/socket.h>

int keeper_spawn(const struct place *place, bool is_new, struct problem *problem)
{
    struct path program = own_program(KEEPER_PROGRAM);
    if (!program.text[0])
        return FAILURE(problem, -ENOEXEC, "cannot find " KEEPER_PROGRAM " beside this program");
    int pair[2];
    TRY(place_explain(place, (int)host_result(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)),
                      "wake", problem));
    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    const char *arguments[] = {KEEPER_PROGRAM, place->name, is_new ? KEEPER_NEW : NULL, NULL};
    const int fds[KEEPER_END_FD - KEEPER_CLIENT_FD] = {theirs, place->folder, place->turn};
    _Static_assert(KEEPER_CLIENT_FD == STDERR_FILENO + 1, "where an orphan's descriptors start");
    TRY(place_explain(place, orphan_start(program.text, arguments, fds, COUNT_OF(fds)), "start the keeper of",
                      problem));
    return take_fd(&ours);
}
