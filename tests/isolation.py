"""Runs a command on Linux as an ordinary user, in network, PID, IPC and mount namespaces of its own."""

import os
import subprocess

from harness import NOBODY


def namespaces(setup="true"):
    """The prefix for such a command, or None if the host refuses. `setup` is shell, run with privilege."""
    if os.geteuid() == 0:
        gain, drop = [], f"--reuid={NOBODY} --regid={NOBODY} --clear-groups"
    else:
        gain, drop = ["--map-current-user", "--keep-caps"], "--ambient-caps=-all --inh-caps=-all"
    # The shell stays as the namespace's init, to reap orphans.
    init = f'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && {setup} && setsid setpriv {drop} "$@"; exit $?'
    kinds = ["--net", "--pid", "--ipc", "--kill-child", "--mount-proc"]
    prefix = ["unshare", *gain, *kinds, "sh", "-c", init, "init"]
    works = subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode == 0
    return prefix if works else None
