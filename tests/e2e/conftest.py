"""The `glovebox` fixture. See harness.py for what it offers, and for `both_platforms` and `both_users`."""

import os
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Glovebox, ordinary_identity, stage_programs


@pytest.fixture(scope="session")
def program():
    """The path of a copy of build/glovebox that every user can run."""
    assert (BUILD / "glovebox").exists(), f"{BUILD}/glovebox is missing; run ./dev build"
    with tempfile.TemporaryDirectory(prefix="glovebox-programs-", dir="/tmp") as folder:
        yield stage_programs(Path(folder))


@pytest.fixture
def platform():
    """None leaves the choice to glovebox."""


@pytest.fixture
def user():
    """None is whoever runs the tests."""


@pytest.fixture
def glovebox(program, platform, user):
    if user == "root" and os.geteuid() != 0:
        pytest.skip("needs root")
    identity = ordinary_identity() if user == "ordinary" else {}
    with tempfile.TemporaryDirectory(prefix="glovebox-test-", dir="/tmp") as scratch:
        Path(scratch).chmod(0o755)
        driver = Glovebox(program, Path(scratch), platform, identity)
        yield driver
        driver.close()
