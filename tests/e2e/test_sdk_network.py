"""A sandbox's network rules against real traffic. The caller runs in the `internet` fixture's namespace."""

from namespaces import PUBLIC
from sdk import python
from servers import ECHO, REACH

PRELUDE = f"""
        box = glovebox.Sandbox.create(dns={PUBLIC!r}, in_={str(REACH)!r})
        box.run_code("from reach import *")
"""


def test_new_rules_apply_at_once_and_outlast_a_pause_and_a_fork(internet, home):
    code = f"""
        def show(code, where=box):
            cell = where.run_code(code)
            print(cell.error or cell.text)

        both = "attempt('site.test'), attempt('other.test')"
        show(both)
        box.update_network(allow=["site.test:{ECHO}", "other.test:{ECHO}"])
        box.run_code("kept, lost = dial('site.test'), dial('other.test')")
        show("[each.send(b'a') and each.recv(1) for each in (kept, lost)]")
        box.update_network({{"allow_out": ["site.test:{ECHO}"]}})
        show("outcome(lost.recv, 1), kept.send(b'b') and kept.recv(1)")
        box.pause()
        show(both)
        twin = box.fork()
        box.update_network()
        show(both)
        show(both, twin)
    """
    assert python(home, PRELUDE + code, internet.near.enter).splitlines() == [
        "('gaierror', 'gaierror')",
        "[b'a', b'a']",
        "('ECONNRESET', b'b')",
        "('ok', 'gaierror')",
        "('gaierror', 'gaierror')",
        "('ok', 'gaierror')",
    ]
    assert internet.connections == [(PUBLIC, ECHO)] * 4


def test_a_denial_names_the_keyword(internet, home):
    code = """
        print(box.commands.run(["python", "-c", "import reach; reach.dial('site.test')"], check=False).error)
    """
    assert 'allow it with allow="site.test"' in python(home, PRELUDE + code, internet.near.enter)


def test_a_denial_does_not_hide_why_a_context_died(internet, home):
    code = """
        denied = "import os, reach; reach.attempt('site.test'); "
        print(box.run_code(denied + "os._exit(3)").error.value)
        print(box.run_code(denied + "all(iter(os.getpid, 0))", cpu_time=0.3).error.value)
    """
    exited, stopped = python(home, PRELUDE + code, internet.near.enter).splitlines()
    assert "exited with status 3" in exited
    assert "CPU time limit" in stopped
