"""Gets a gVisor that has systrap, its fast platform. Debian 12's is too old, so this unpacks Debian 13's.

apt does the fetching, from the mirror that the system already uses, with lists and keys checked as usual
and all its state in one folder. Nothing is installed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror() -> str | None:
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return mirrors[0] if mirrors else None


def fetch(mirror: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        state = Path(name)
        for part in ("lists/partial", "archives/partial"):
            (state / part).mkdir(parents=True)
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {SUITE} main\n")
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": os.devnull,
            "Dir::State::Lists": state / "lists",
            "Dir::Cache": state,
            "APT::Sandbox::User": "root",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for step in (["update"], ["download", f"runsc/{SUITE}"]):
            subprocess.run([*apt, *step], cwd=state, stdout=sys.stderr, check=True)
        (package,) = state.glob("runsc_*.deb")
        subprocess.run(["dpkg-deb", "--extract", package, state / "unpacked"], check=True)
        (state / "unpacked").rename(folder)


def find_or_fetch(folder: Path) -> Path | None:
    """$RUNSC wins. None if there is no way to get one."""
    if chosen := os.environ.get("RUNSC"):
        return Path(chosen).absolute()
    runsc = folder / "usr/bin/runsc"
    try:
        if not runsc.exists() and (mirror := debian_mirror()):
            print(f"bench: unpacking Debian {SUITE}'s gVisor into {folder}", file=sys.stderr)
            fetch(mirror, folder)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"bench: could not get gVisor ({error}); set RUNSC to use your own", file=sys.stderr)
    return runsc if runsc.exists() else None


def options(state: Path) -> list[str]:
    rootless = ["--rootless"] if os.geteuid() != 0 else []
    return ["--platform=systrap", "--network=none", "--ignore-cgroups", f"--root={state}", *rootless]
