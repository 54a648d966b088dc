"""The server's control operations, and who may use them."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import quote

import node_clients
import pytest
from harness import BUILD, ROOT, both_users
from lasting import Sandbox, listing, refused
from serving import INTERPRETER_PORT, KEY, guest_headers
from supervised import eventually, read_proc

SERVER_OPTIONS = ["--memory=256M", "--lifetime=1h", "--allow=site.test", "--allow=*.other.test"]
API = json.loads((ROOT / "docs/openapi.json").read_text())
OPERATIONS = [
    (method.upper(), path, item) for path in API["paths"] for method, item in API["paths"][path].items()
]


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture(scope="module")
def pair(shared_server):
    return shared_server.create(), shared_server.create()


def ids(reply):
    return [item["sandboxID"] for item in reply.expect(200)]


def rules(server, box):
    return [
        rule["domain"] for rule in json.loads(server.glovebox.cli("policy", box["sandboxID"]).ok())["rules"]
    ]


def conforms(value, name):
    schema = API["components"]["schemas"][name]
    return set(schema["required"]) <= set(value) <= set(schema["properties"])


def test_e2bs_client_drives_every_control_operation(server):
    assert node_clients.run("server_control.mjs", env=server.client_environment) == "done\n"


@pytest.mark.parametrize("version", ["", "/v2"])
def test_each_operation_works_with_and_without_v2_as_described(server, version):
    box = server.call("POST", f"{version}/sandboxes", {"timeout": 100}).expect(201)
    assert conforms(box, "Sandbox")
    assert (datetime.fromisoformat(box["endAt"]) - datetime.fromisoformat(box["startedAt"])).seconds >= 100

    def call(method, operation, status, body=None):
        return server.call(method, f"{version}/sandboxes/{box['sandboxID']}{operation}", body).expect(status)

    assert call("GET", "", 200) == box
    call("POST", "/timeout", 204, {"timeout": 1000})
    assert call("POST", "/connect", 200)["endAt"] > box["endAt"]
    call("PUT", "/network", 204, {})
    assert conforms(call("GET", "/metrics", 200)[0], "Sample")
    assert call("GET", "/metrics?end=1", 200) == []
    call("POST", "/resume", 409)
    call("POST", "/pause", 204)
    assert listing(server.glovebox)[box["sandboxID"]]["state"] == "asleep"
    call("POST", "/pause", 409)
    call("POST", "/timeout", 409, {"timeout": 1000})
    server.guest(box, "GET", "/health").expect(502, "was not found")
    fork = call("POST", "/fork", 201)[0]["sandbox"]
    assert fork["state"] == call("POST", "/resume", 201)["state"] == "running"
    snapshot = call("POST", "/snapshots", 201)
    assert conforms(snapshot, "Snapshot")
    assert server.call("GET", f"{version}/snapshots?sandboxID={box['sandboxID']}").json == [snapshot]
    server.call("GET", f"/sandboxes/{snapshot['snapshotID']}").expect(404)
    server.call("DELETE", f"{version}/templates/{box['sandboxID']}").expect(404)
    server.call("DELETE", f"{version}/templates/{snapshot['snapshotID']}").expect(204)
    server.control(fork, "DELETE").expect(204)
    call("DELETE", "", 204)
    assert call("GET", "", 404) == {"code": 404, "message": f"sandbox {box['sandboxID']} was not found"}
    assert not {box["sandboxID"], fork["sandboxID"], snapshot["snapshotID"]} & set(listing(server.glovebox))


def test_the_description_and_the_route_tables_agree(server):
    control, guest = ((ROOT / "host/server" / name).read_text() for name in ("routes.c", "guest/routes.c"))
    routes = set(re.findall(r'"([A-Z]+)", "(/[^"]*)",', control + guest))
    for macro, prefix in re.findall(r'#define (\w+)\(\w+\) \w+, "POST", "([^"]+)"', guest):
        routes |= {("POST", prefix + name) for name in re.findall(rf'{macro}\("(\w+)"\)', guest)}
    assert routes == {(method, path) for method, path, _ in OPERATIONS}
    assert server.call("GET", "/openapi.json").json == API
    for reference in re.findall(r'"#/components/(\w+)/(\w+)"', json.dumps(API)):
        assert reference[1] in API["components"][reference[0]]


def test_a_list_is_filtered_and_its_pages_survive_a_removal(server):
    made = [server.create(metadata={"test": "list", "odd": str(n % 2)}) for n in range(3)]
    first, second, third = (box["sandboxID"] for box in made)
    server.control(made[0], "POST", "/pause").expect(204)
    query = "sandboxes?metadata=" + quote("test=list")
    assert ids(server.call("GET", f"/{query}")) == [third, second]
    assert ids(server.call("GET", f"/v2/{query}{quote('&odd=0')}")) == [third, first]
    assert ids(server.call("GET", f"/v2/{query}&template=data")) == []
    page = server.call("GET", f"/v2/{query}&limit=2")
    assert ids(page) == [third, second]
    assert b"Token" not in page.body
    server.control(made[1], "DELETE").expect(204)
    rest = server.call("GET", f"/v2/{query}&limit=2&nextToken={page.headers['X-Next-Token']}")
    assert (ids(rest), rest.headers["X-Next-Token"]) == ([first], None)
    for bad in [
        "limit=0",
        "limit=101",
        "state=gone",
        "order=up",
        "nextToken=x",
        "startedAfter=now",
        "metadata=a",
    ]:
        server.call("GET", f"/v2/sandboxes?{bad}").expect(400, bad.partition("=")[0])


def test_a_sandbox_is_removed_or_paused_when_its_time_is_up(server):
    doomed, sleeper = server.create(timeout=0.2), server.create(timeout=0.2, autoPause=True)
    assert eventually(lambda: server.control(doomed, "GET").status == 404)
    assert eventually(lambda: listing(server.glovebox)[sleeper["sandboxID"]]["state"] == "asleep")
    assert doomed["sandboxID"] not in listing(server.glovebox)
    assert server.control(sleeper, "GET").json["state"] == "paused"
    server.guest(sleeper, "GET", "/health").expect(502, "paused")
    assert server.metrics["glovebox_sandboxes_expired_total"] >= 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"timeout": 3601}, "--lifetime"),
        ({"timeout": -1}, "'timeout'"),
        ({"timeout": "1"}, "must be a number"),
        ('{"timeout": 1e999}', "'timeout'"),
        ('{"timeout": 1, "timeout": 2}', "twice"),
        ({"memoryMB": 4096}, "not a known field"),
        ({"mount": "/"}, "not a known field"),
        ({"volumeMounts": [{"name": "/", "path": "/host"}]}, "not supported"),
        ({"templateID": "../sandboxes"}, "'templateID'"),
        ({"templateID": ".."}, "name"),
        ({"metadata": {"a": 1}}, "object of strings"),
        ({"metadata": {"a": "b" * 17000}}, "16384"),
        ({"envVars": {"A=B": "c"}}, "name of a variable"),
        ({"envVars": {"A": "b" * 70000}}, "65536"),
        ({"autoPauseMemory": False}, "only be true"),
        ({"network": {"allowOut": ["beyond.test"]}}, "may only narrow"),
        ({"network": {"allowOut": ["site.test:22"]}}, "may only narrow"),
        ({"network": {"allowOut": ["*"]}}, "may only narrow"),
        ({"network": {"denyOut": ["site.test"]}}, "'denyOut'"),
        ({"network": {"egressProxy": {"address": "proxy.test:1"}}}, "not supported"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_request_cannot_pass_the_operators_limits_or_be_half_understood(server, body, words):
    before = set(server.glovebox.home.glob("sandboxes/*")), server.metrics["glovebox_sandbox_places_taken"]
    server.call("POST", "/sandboxes", body).expect(400, words)
    assert (
        set(server.glovebox.home.glob("sandboxes/*")),
        server.metrics["glovebox_sandbox_places_taken"],
    ) == before


def test_network_settings_only_narrow_the_operators_policy(server):
    everything = ["site.test", "*.other.test"]
    box = server.create(allow_internet_access=True)
    assert rules(server, box) == everything
    for network, expected in [
        ({"allow_internet_access": False}, []),
        ({"allowOut": ["0.0.0.0/0"]}, everything),
        ({"denyOut": ["0.0.0.0/0"]}, []),
        ({"allowOut": ["a.other.test"], "denyOut": ["0.0.0.0/0"]}, ["a.other.test"]),
    ]:
        server.control(box, "PUT", "/network", network).expect(204)
        assert rules(server, box) == expected
    fork = server.control(box, "POST", "/fork").expect(201)[0]["sandbox"]
    name = server.control(box, "POST", "/snapshots", {"name": "narrow"}).expect(201)["names"][0]
    for each in (box, fork, server.create(templateID=name)):
        server.control(each, "PUT", "/network", {"allowOut": ["other.test"]}).expect(400, "may only narrow")
        assert (
            rules(server, each) == server.control(each, "GET").json["network"]["allowOut"] == ["a.other.test"]
        )
    server.call("POST", "/sandboxes", {"templateID": name, "network": {"allowOut": ["*"]}}).expect(
        400, "narrow"
    )


def test_no_operation_works_without_the_key_or_the_token(server, pair):
    box, other = pair
    for method, pattern, item in OPERATIONS:
        path = re.sub(r"{\w+}", box["sandboxID"], pattern)
        server.request(method, path).expect(401)
        if "security" not in item:
            server.request(method, path, headers={"X-API-Key": box["envdAccessToken"]}).expect(401)
            server.request(method, path, headers=guest_headers(box)).expect(404)
            continue
        port = INTERPRETER_PORT if item["tags"] == ["interpreter"] else 49983
        others = {
            "X-Access-Token": other["envdAccessToken"],
            "E2B-Traffic-Access-Token": other["trafficAccessToken"],
        }
        server.guest(box, method, path, headers=others, port=port).expect(401)
    for wrong in ["", KEY[:-1], KEY + "0", KEY + KEY, KEY.upper()]:
        server.request("GET", "/health", headers={"X-API-Key": wrong}).expect(401)
        server.request("GET", "/health", headers={"Authorization": f"Bearer {wrong}"}).expect(401)
    server.request("GET", "/health", headers={"Authorization": f"Bearer {KEY}"}).expect(204)
    traffic = {"X-Access-Token": "", "E2B-Traffic-Access-Token": box["trafficAccessToken"]}
    server.guest(box, "GET", "/health", headers=traffic).expect(401)
    server.guest(box, "GET", "/contexts", headers=traffic, port=INTERPRETER_PORT).expect(200)
    server.guest(box, "GET", "/", port=8080).expect(501, "49983")


def test_ids_and_tokens_are_long_and_a_fork_has_its_own(server, pair):
    fork = server.control(pair[0], "POST", "/fork").expect(201)[0]["sandbox"]
    secrets = [
        box[key] for box in (*pair, fork) for key in ("sandboxID", "envdAccessToken", "trafficAccessToken")
    ]
    assert all(re.search("[0-9a-f]{32}$", secret) for secret in secrets)
    assert len({secret[-32:-20] for secret in secrets}) == len({secret[-12:] for secret in secrets}) == 9
    server.guest({**pair[0], "sandboxID": fork["sandboxID"]}, "GET", "/health").expect(401)


def test_the_server_reaches_only_what_it_made(serve, glovebox):
    server = serve()
    box = server.create()
    Sandbox.create(glovebox, "mine")
    glovebox.cli("fork", box["sandboxID"], "copy").ok()
    neighbour = serve()
    neighbour.control(box, "DELETE").expect(404)
    server.stop()
    server.start()
    assert ids(server.call("GET", "/v2/sandboxes")) == [box["sandboxID"]]
    for name in ("mine", "copy"):
        server.call("DELETE", f"/sandboxes/{name}").expect(404)
        server.call("DELETE", f"/templates/{name}").expect(404)
        server.call("POST", "/sandboxes", {"templateID": name}).expect(404, "template")
        server.guest({**box, "sandboxID": name}, "GET", "/health").expect(502)
    assert set(listing(glovebox)) == {box["sandboxID"], "mine", "copy"}
    glovebox.cli("rm", box["sandboxID"]).ok()
    server.control(box, "POST", "/pause").expect(404)
    assert server.metrics["glovebox_sandbox_places_taken"] == 0


def test_past_its_capacity_it_answers_429_until_there_is_room(serve):
    server = serve("--max-sandboxes=2", "--max-stored=3")
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: server.call("POST", "/sandboxes"), range(6)))
    assert sorted(reply.status for reply in replies) == [201] * 2 + [429] * 4
    first, second = (reply.json for reply in replies if reply.status == 201)
    for reply in (server.call("POST", "/sandboxes"), server.control(first, "POST", "/fork"), server.run("1")):
        reply.expect(429, "--max-sandboxes")
        assert reply.headers["Retry-After"] == "1"
    server.control(first, "POST", "/pause").expect(204)
    made, lacking = server.control(second, "POST", "/fork", {"count": 2}).expect(201)
    assert lacking["error"]["code"] == 429
    server.control(first, "POST", "/connect").expect(429)
    server.control(second, "POST", "/snapshots").expect(429, "--max-stored")
    server.control(made["sandbox"], "DELETE").expect(204)
    server.control(first, "POST", "/connect").expect(201)


def test_operations_that_race_leave_the_counts_right(serve, glovebox):
    server = serve()
    with ThreadPoolExecutor(8) as pool:
        made = pool.map(
            lambda _: server.call("POST", "/sandboxes", {}, {"Idempotency-Key": "k"}).json, range(4)
        )
        (box,) = {each["sandboxID"]: each for each in made}.values()

        def act(operation):
            if operation == "use":
                return server.guest(box, "GET", "/files?path=/etc/passwd").status
            return server.control(box, "POST", operation).status

        statuses = set(pool.map(act, ["/pause", "use", "/connect", "use"] * 6 + ["use", "/pause"]))
        assert statuses <= {200, 201, 204, 409, 502}
        server.control(box, "POST", "/pause")
        assert eventually(lambda: listing(glovebox)[box["sandboxID"]]["state"] == "asleep")
        removals = pool.map(lambda _: server.control(box, "DELETE").status, range(4))
        assert sorted(removals) == [204, 404, 404, 404]
    assert (server.metrics["glovebox_sandbox_places_taken"], listing(glovebox)) == (0, {})


@both_users
def test_a_made_key_is_printed_and_no_secret_is_logged_or_inherited(serve, glovebox):
    server, keyed = serve(key=None), serve()
    assert re.fullmatch("e2b_[0-9a-f]{40}", server.key)
    server.request("GET", "/health", headers={"X-API-Key": KEY}).expect(401)
    box = server.create(envVars={"SECRET": "hunter2"})
    server.guest(box, "GET", "/health?hunter2").expect(204)
    keeper = keyed.create()["sandboxID"]
    assert KEY not in read_proc(listing(glovebox)[keeper]["keeper_pid"], "environ")
    server.stop()
    assert [line["event"] for line in server.log if line["event"] != "request"] == [
        "listening",
        "created",
        "stopping",
        "stopped",
    ]
    assert {"request": "POST /sandboxes", "status": 201}.items() <= next(
        line for line in server.log if line.get("status") == 201
    ).items()
    for secret in (server.key, box["envdAccessToken"], "hunter2"):
        assert secret not in server.log_path.read_text()


def test_metrics_count_requests_and_sandboxes(serve):
    server = serve("--max-sandboxes=7")
    server.control(server.create(), "POST", "/pause").expect(204)
    server.request("GET", "/metrics").expect(401)
    assert eventually(lambda: server.metrics.get('glovebox_requests_total{status="401"}') == 1)
    metrics = server.metrics
    assert metrics['glovebox_sandboxes{state="paused"}'] == metrics["glovebox_sandboxes_created_total"] == 1
    assert (metrics['glovebox_sandboxes{state="running"}'], metrics["glovebox_sandbox_capacity"]) == (0, 7)
    buckets = [value for name, value in metrics.items() if "_bucket" in name]
    assert buckets == sorted(buckets)
    assert buckets[-1] == metrics["glovebox_request_duration_seconds_count"] >= 3
    assert metrics["process_resident_memory_bytes"] > 1 << 20


def test_a_bad_start_names_its_cause(glovebox, server):
    for words, cause in [
        (["--listen", "8420"], "ADDR:PORT"),
        (["--listen", "{}:{}".format(*server.address)], "in use"),
        (["--max-sandboxes=0"], "from 1"),
        (["--memory", "lots"], "--memory"),
        (["--out=x"], "no option --out"),
        (["--publish=80"], "--publish"),
        (["--allow=http://site.test"], "not a URL"),
        (["--template"], "needs a value"),
        (["--template=missing"], "no template missing"),
        (["--mount=missing:/data"], "cannot mount"),
    ]:
        refused(glovebox.cli("serve", "--listen=127.0.0.1:0", *words), cause)
    refused(glovebox.cli("serve", "--listen=127.0.0.1:0", env={"GLOVEBOX_API_KEY": ""}), "not empty")
    broken = glovebox.write("libraries/libmicrohttpd.so.12", "")
    refused(
        glovebox.cli("serve", "--listen=127.0.0.1:0", env={"LD_LIBRARY_PATH": str(broken.parent)}),
        "needs libmicrohttpd",
    )


def test_it_listens_on_loopback_by_default(glovebox, network):
    running = glovebox.start("serve", launcher=network[0].enter)
    assert running.process.stdout.readline() == b"export E2B_API_URL=http://127.0.0.1:8420\n"
    running.process.terminate()
    assert running.finish().status == 0


def test_only_serve_loads_libmicrohttpd_and_only_the_command_has_the_server():
    assert (
        b"microhttpd"
        not in subprocess.run(["ldd", BUILD / "glovebox"], capture_output=True, check=True).stdout
    )
    holders = [
        path.name
        for path in BUILD.glob("*glovebox*")
        if path.is_file() and b"E2b-Sandbox-Id" in path.read_bytes()
    ]
    assert holders == ["glovebox"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "glovebox.service"
    unit.write_text(
        re.sub(r"(?<=ExecStart=)\S+", str(BUILD / "glovebox"), (BUILD / "share" / unit.name).read_text())
    )
    done = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stderr
