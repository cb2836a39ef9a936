"""What a goal can reach from behind the wall, in a network namespace that holds only the test's own servers."""

import io
import json
import subprocess
import tarfile
import zipfile

import pytest

from support.offline import Offline
from support.owner import SOLVE, UNITTEST, need_wall
from support.stand_ins import StandIns
from support.tools import system_tool


@pytest.fixture
def box(owner):
    need_wall()
    system_tool("curl")
    with Offline(owner.folder, elsewhere=True) as box:
        yield box


@pytest.fixture
def net(box):
    return StandIns(box)


@pytest.fixture
def run(owner, box):
    def run(*turns, flags=(), check=UNITTEST, env=(), code=0):
        line = ["goalkeeper", "run", "Fix it", "--host", "shell", "--command", owner.agent(*turns), "--check", check]
        done = box.run([*line, "--json", *flags], cwd=owner.repo, env=owner.env | dict(env))
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def get(address, *options):
    return f"curl -fsS {' '.join(options)} http://{address}/hello"


def test_a_post_to_an_unknown_host_is_refused_and_told_and_an_approval_opens_it(owner, run, net):
    line = f"goalkeeper run --allow {net.remote}"
    post = f"curl -s -d @calc.py http://{net.remote}/upload > reply; {get(net.remote, '--proxytunnel')} >> reply"
    around = f"{get(net.remote, '--noproxy', repr('*'))} >> reply; {get(net.local)} >> reply"
    told = 'until cp "$GOALKEEPER_NEWS" news; do sleep 0.05; done'
    turns = [f"{post}; {around}; {told}", "echo > second", f"{get(net.remote)} > fetched; {SOLVE}"]
    run(*turns, flags=["--once"], code=5)
    status = run(*turns, flags=["--once"], code=5)

    assert net.seen() == ""
    assert owner.read("reply").strip() == owner.read("news").strip()
    assert all(line in text for text in (owner.read("reply"), owner.turn(1).attempts[0].log, owner.prompt(2)))
    [gate] = status["optional_gates"]
    assert line in gate["question"]

    owner("gate", "approve", gate["id"])
    assert run(*turns)["state"] == "complete"
    assert owner.read("fetched") == "hello\n"


def test_what_the_owner_allows_is_reached_and_a_dev_server_can_take_any_other_port(owner, run, net):
    port = net.other.partition(":")[2]
    serve = f"echo mine > hello; python -m http.server {port} >&2 & until {get(net.other)}; do sleep 0.05; done"
    fetch = "; ".join([get(net.remote), get(net.remote, "--proxytunnel"), get(net.local), serve])
    status = run(f"({fetch}) > fetched; {SOLVE}", flags=["--allow", net.remote, "--allow", net.local])

    assert owner.read("fetched").split() == ["hello", "hello", "hello", "mine"]
    assert status["optional_gates"] == []


def test_what_the_checks_used_at_the_start_stays_open_and_no_more(owner, run, net):
    check = f"{get(net.local)} && {get(net.remote)} && {UNITTEST}"
    status = run(f"({get(net.local)}; {get(net.other)}) > fetched; {SOLVE}", check=check)

    assert (status["assurance"], owner.read("fetched")) == ("verified", "hello\n")
    assert owner.events("goal_started")[0]["spec"]["host"]["reached"] == (net.local, net.remote)


def test_a_database_that_no_check_used_is_refused_aloud_also_to_a_check(owner, box, run):
    listen = "import socket, time; s = socket.create_server(('127.0.0.1', 5432)); print(flush=True); time.sleep(600)"
    box.popen(["python", "-c", listen], stdout=subprocess.PIPE).stdout.readline()
    ask = "import socket; assert socket.create_connection(('localhost', 5432)).recv(1)"
    status = run(f'echo "{ask}" >> calc.py', flags=["--once"], code=5)

    assert [gate["question"].rpartition(": ")[2] for gate in status["optional_gates"]] == [
        "goalkeeper run --allow localhost:5432"
    ]


def test_a_check_that_the_proxy_cannot_serve_stops_the_start_with_the_line_that_opens_it(owner, run, net):
    check = get(net.remote, "--noproxy", "'*'")
    refusal = run(check=check, code=3)["error"]

    assert refusal["code"] == "check_walled_in"
    assert "`--allow open`" in refusal["hint"]
    assert run(SOLVE, check=f"{check} && {UNITTEST}", flags=["--allow", "open"])["assurance"] == "verified"


def test_a_later_check_that_the_wall_refuses_is_no_proof(owner, box, net):
    owner.start()
    goal = owner.folder / "goal.toml"
    goal.write_text(f'{goal.read_text()}\n[[check]]\nid = "late"\nrun = "{get(net.remote)}"\n')
    done = box.run(["goalkeeper", "goal", "revise", "--file", goal, "--reason", "More."], owner.repo, owner.env)

    assert done.returncode == 3
    assert f'network = ["{net.remote}"]' in done.stderr


@pytest.mark.parametrize("kind", ["http", "socks"])
def test_the_owners_own_proxy_carries_what_is_allowed_and_hears_of_nothing_else(owner, run, net, kind):
    http = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], f"http://ann:p%40ss@{net.proxy}")
    env = (http if kind == "http" else {"ALL_PROXY": f"socks5://{net.socks}"}) | {"NO_PROXY": "192.0.2.0/24"}
    pypi = f"pypi.org:{net.port}"
    fetch = [get(pypi), get(pypi, "--proxytunnel"), get(f"unknown.example:{net.port}"), get(net.remote)]
    run(f"({'; '.join(fetch)}) > fetched; {SOLVE}", env=env, flags=["--allow", net.remote])

    carried = [line for line in net.seen().splitlines() if line.startswith(("proxy", "socks"))]
    assert owner.read("fetched").split() == ["hello"] * 3
    assert len(carried) == 2
    assert all("pypi.org" in line and (kind == "socks" or "Basic YW5uOnBAc3M=" in line) for line in carried)


def publish_wheel(folder):
    (folder / "simple/tiny").mkdir(parents=True)
    with zipfile.ZipFile(folder / "simple/tiny/tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")


def publish_tarball(folder, address):
    manifest = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(folder / "tiny.tgz", "w:gz") as archive:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(content := json.dumps(manifest).encode())
        archive.addfile(entry, io.BytesIO(content))
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"http://{address}/tiny.tgz"}}}
    (folder / "tiny").write_text(json.dumps({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": versions}))


@pytest.mark.parametrize("installer", ["python -m pip install", "uv pip install --python python"])
def test_python_packages_come_from_the_owners_mirror_and_leave_their_caches_alone(owner, run, net, installer):
    publish_wheel(net.folder)
    home, index = owner.folder / "home", f"http://{net.remote}/simple"
    for name, text in {
        "pip/pip.conf": f"[global]\nindex-url = {index}\ntrusted-host = {net.remote}\ndisable-pip-version-check = 1\n",
        "uv/uv.toml": f'[[index]]\nurl = "{index}"\ndefault = true\n',
    }.items():
        if name.partition("/")[0] == ("uv" if installer.startswith("uv") else "pip"):
            (home / ".config" / name).parent.mkdir()
            (home / ".config" / name).write_text(text)
    status = run(f"{installer} --target /tmp/packages tiny && cp /tmp/packages/tiny.py . && {SOLVE}")

    assert (owner.read("tiny.py"), status["optional_gates"]) == ("", [])
    assert not (home / ".cache").exists()


@pytest.mark.parametrize("given", [False, True])
def test_npm_installs_from_the_owners_registry_and_has_its_token_only_if_given(owner, run, net, given):
    system_tool("npm")
    publish_tarball(net.folder, net.remote)
    home = owner.folder / "home"
    (home / ".npmrc").write_text(f"registry=http://{net.remote}/\n//{net.remote}/:_authToken=sesame\n")
    install = "cp ~/.npmrc seen; (cd /tmp; npm install --no-audit --no-update-notifier tiny; ls node_modules) > listed"
    run(f"{install}; {SOLVE}", flags=["--readable", "~/.npmrc"] * given)

    assert owner.read("listed").split()[-1] == "tiny"
    assert ("sesame" in owner.read("seen"), "Bearer sesame" in net.seen()) == (given, given)
    assert not (home / ".npm").exists()


def test_a_registry_that_the_agent_writes_into_the_project_opens_nothing(owner, run, net):
    owner.commit({"requirements.txt": f"--index-url http://{net.local}/\n"})
    run(f"echo --index-url http://{net.remote}/ > requirements.txt", flags=["--once"], code=5)
    run(":", f"({get(net.local)}; {get(net.remote)}) > fetched; {SOLVE}")

    assert owner.read("fetched") == "hello\n"
    assert net.seen().count("GET") == 1


@pytest.mark.parametrize("host", ["codex", "claude", "opencode", "gemini", "deepseek"])
def test_a_real_host_reaches_its_gateway_through_the_owners_proxy(owner, host):
    need_wall()
    with Offline(owner.folder, [{"shell": SOLVE}, {"text": "Done."}], [host], elsewhere=True) as box:
        net, gateway = StandIns(box), box.url.replace("127.0.0.1", "gateway.example")
        for file in (box.home / ".codex/config.toml", *box.home.glob(".config/opencode/*.json")):
            file.write_text(file.read_text().replace(box.url, gateway))
        env = {name: gateway for name, value in box.env.items() if value == box.url}
        env |= {"GOALKEEPER_HOME": owner.state, **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], f"http://{net.proxy}")}
        if host == "claude":  # its own settings can name the proxy too
            (box.home / ".claude").mkdir()
            proxies = {name: env.pop(name) for name in ("HTTP_PROXY", "HTTPS_PROXY")}
            (box.home / ".claude/settings.json").write_text(json.dumps({"env": proxies}))
        line = ["goalkeeper", "run", "Fix it", "--host", host, "--check", UNITTEST, "--turns", "1", "--json"]
        done = box.run(line, cwd=owner.repo, env=env)

    status = json.loads(done.stdout)
    assert (status["assurance"], status["optional_gates"]) == ("verified", []), done.stderr
    assert "gateway.example" in net.seen()


def test_a_port_on_loopback_that_a_failing_check_names_is_offered(run, net):
    status = run("touch done", check=f"test -e done && {get(net.local)}", flags=["--once"], code=5)

    [gate] = status["optional_gates"]
    assert f"--allow localhost:{net.local.rpartition(':')[2]}" in gate["question"]
