"""The `glovebox` and `internet` fixtures. harness.py, servers.py and sdk.py say what these and more offer."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Glovebox, ordinary_identity, stage_programs
from namespaces import Unavailable, make_namespaces
from sdk import box, home, shared_box, shared_home  # noqa: F401
from servers import Internet, make_certificates
from serving import serve, shared_server  # noqa: F401


def pytest_configure():
    """Background jobs and nohup start with these ignored, and every command here would inherit that."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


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


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    try:
        near, far = make_namespaces()
    except Unavailable as reason:
        pytest.skip(str(reason))
    folder = tmp_path_factory.mktemp("certificates")
    yield near, far, folder / "ca.pem", make_certificates(folder)
    far.close()
    near.close()


@pytest.fixture
def internet(glovebox, network):
    servers = Internet(glovebox, *network)
    yield servers
    servers.close()
