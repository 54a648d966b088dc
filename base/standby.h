/* A standby is a process that waits to become the next JOB_PYTHON command, which then needs no exec.
 *
 * A process becomes one by reading STANDBY_PATH. Its own job then ends as if it had exited with 0, and the
 * read blocks, in a way that a snapshot can hold. There is one at a time: another reader gets EBUSY. Only the
 * first process of a job may read, in a lasting sandbox; others get EPERM.
 *
 * When a job adopts it, it moves to that job with all its threads. Its descriptors 0, 1 and 2 are replaced by
 * the job's streams, and it gets the job's working folder, terminal and limits. Its CPU clocks and usage
 * start from zero. Reads then give these strings, each followed by a NUL, and then the end of the file:
 *
 *   the number of arguments, in decimal
 *   the arguments, from the program's name on, exactly as exec would have had them
 *   the whole environment, as KEY=VALUE
 *
 * So `python3 -c pass` is "3\0python3\0-c\0pass\0PATH=...\0HOME=...\0". The process should close the file.
 *
 * A standby is adopted once. It is killed instead if packages have changed since it began to wait. */
#pragma once

#define STANDBY_PATH "/proc/glovebox/next-command"
