"""The syscall counter's control: getpriority reaches the host 7 times, and getsid, being trapped, never."""

import contextlib
import ctypes
import os
import signal
import threading

ALLOW, TRAP, SYS_GETSID = 0x7FFF0000, 0x30000, 124


def call(times: int) -> None:
    for _ in range(times):
        os.getpriority(os.PRIO_PROCESS, 0)


call(1)
if os.fork() == 0:
    call(2)
    os._exit(0)
os.wait()
thread = threading.Thread(target=call, args=(4,))
thread.start()
thread.join()

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
if seccomp.seccomp_rule_add(rules, TRAP, SYS_GETSID, 0) or seccomp.seccomp_load(rules):
    raise SystemExit("compare: could not load the control's seccomp filter")
signal.signal(signal.SIGSYS, lambda *_: None)
with contextlib.suppress(OSError):
    os.getsid(0)
