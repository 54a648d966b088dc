#include "host/doctor/doctor.h"

#include "host/library/error.h"

#include <signal.h>

int glovebox_doctor(int as_json, glovebox_error *error)
{
    signal(SIGCHLD, SIG_DFL);
    struct problem problem = {0};
    return error_from(error, doctor_examine(stdout, as_json, &problem), &problem);
}
