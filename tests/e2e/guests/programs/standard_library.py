import ctypes.util
import datetime
import getpass
import grp
import locale
import mimetypes
import os
import platform
import pwd
import resource
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import zoneinfo
from pathlib import Path

summer = datetime.datetime(2024, 7, 1, tzinfo=datetime.UTC)
print(summer.astimezone(zoneinfo.ZoneInfo("Europe/Paris")), len(zoneinfo.available_timezones()))
print(zoneinfo.ZoneInfo("localtime").utcoffset(summer) == summer.astimezone().utcoffset())
os.environ["TZ"] = "America/New_York"
time.tzset()
print(time.ctime(summer.timestamp()), time.tzname)

me = pwd.getpwuid(os.getuid())
print(
    getpass.getuser() == me.pw_name == Path(tempfile.mkdtemp(dir=".")).owner(), bool(grp.getgrgid(me.pw_gid))
)
print(locale.setlocale(locale.LC_ALL, ""), locale.getpreferredencoding(), sys.getfilesystemencoding())
print(ssl.create_default_context().cert_store_stats(), ssl.get_default_verify_paths())
print([ctypes.util.find_library(name) for name in ["c", "m", "z", "no-such-library"]])
print(mimetypes.guess_type("a.xlsx"), socket.getservbyname("https"), socket.getprotobyname("tcp"))
print(platform.system(), platform.machine(), platform.libc_ver(), platform.freedesktop_os_release()["ID"])
print(uuid.uuid1().version, uuid.uuid4().version)

usage = shutil.disk_usage(".")
print(0 < usage.free <= usage.total, usage.used + usage.free <= usage.total)
for parent in ["/tmp", "/var/tmp", "."]:
    with tempfile.TemporaryDirectory(dir=parent) as folder, tempfile.TemporaryFile(dir=folder) as file:
        shutil.copytree(Path(ctypes.__file__).parent, f"{folder}/copy")
        shutil.unpack_archive(
            shutil.make_archive(f"{folder}/packed", "gztar", folder, "copy"), f"{folder}/new"
        )
        print(file.write(b"data"), sorted(os.listdir(f"{folder}/new/copy")))


def descend(depth):
    """Goes through C at each level, so that it uses the real stack."""
    return depth and 1 + sum(map(descend, [depth - 1]))


sys.setrecursionlimit(10**6)
print(descend(5000))
threading.stack_size(512 << 20)
thread = threading.Thread(target=lambda: print(descend(100_000)))
thread.start()
thread.join()

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for crash in [
    "ctypes.string_at(0)",
    "faulthandler._stack_overflow()",
    "os.abort()",
    "faulthandler._sigfpe()",
]:
    code = f"import ctypes, faulthandler, os; {crash}"
    done = subprocess.run([sys.executable, "-Xfaulthandler", "-c", code], capture_output=True, check=False)
    print(done.returncode, done.stderr.splitlines()[0], b"<module>" in done.stderr)
