import os
import plistlib
import subprocess

import pytest

from goalkeeper.providers.service import launchd_plist, systemd_unit
from support.tools import system_tool

AWKWARD = 'a "b" 100% $HOME \\ é\n'


def test_a_unit_quotes_its_command_and_its_environment_each_by_their_rules():
    lines = systemd_unit(["/opt/my tools/goalkeeper", AWKWARD], {"NAME": AWKWARD}).splitlines()
    assert r'ExecStart="/opt/my tools/goalkeeper" "a \"b\" 100%% $$HOME \\ \xc3\xa9\x0a"' in lines
    assert r'Environment="NAME=a \"b\" 100%% $HOME \\ \xc3\xa9\x0a"' in lines
    assert {"KillMode=mixed", "Restart=on-failure"} <= set(lines)
    assert lines[0].startswith("# Save this as")


@pytest.mark.parametrize("name", ["my tool 100% é", 'it\'s "$odd"'])
def test_systemd_accepts_the_unit(tmp_path, name):
    program, unit = tmp_path / name, tmp_path / "goalkeeper.service"
    program.touch(mode=0o755)
    unit.write_text(systemd_unit([str(program), AWKWARD, ";"], {"NAME": AWKWARD}))
    command = [system_tool("systemd-analyze"), "verify", "--user", "--man=no", unit]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    verdict = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert verdict.returncode == 0, verdict.stderr
    assert unit.name not in verdict.stderr


def test_a_plist_reads_back_as_it_was_given():
    argv, env = ["/opt/goalkeeper", AWKWARD], {"NAME": "<plist & more>"}
    agent = plistlib.loads(launchd_plist(argv, env).encode())
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (argv, env)
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
