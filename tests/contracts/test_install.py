"""Goalkeeper as a user gets it: installed outside the checkout, by pip from a wheel and by uv from a git URL."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.offline import Offline
from support.owner import FIX_DOUBLE, FIX_NEGATE, UNITTEST, say
from support.tools import REPOSITORY

CONSTRAINTS = REPOSITORY / "constraints.txt"


def output_of(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checkout_files(folder="."):
    listed = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder, cwd=REPOSITORY)
    return [path for path in listed.split("\0") if (REPOSITORY / path).is_file()]


def copy_checkout(folder):
    """A repository whose one commit holds the working tree, with whatever is not committed yet."""
    for path in checkout_files():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(REPOSITORY / path, folder / path)
    settings = ("-c", "user.name=Owner", "-c", "user.email=owner@localhost", "-c", "commit.gpgSign=false")
    for words in (("init",), ("add", "-A"), ("commit", "--no-verify", "-m", "The working tree")):
        output_of("git", *settings, *words, cwd=folder)


def from_a_wheel(source, python):
    output_of(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    (wheel,) = (source / "dist").glob("*.whl")
    return ("pip", "--python", python, "install", "--no-compile", wheel)


def from_a_git_url(source, python):
    return ("uv", "pip", "install", "--python", python, f"git+{source.as_uri()}")


@pytest.fixture(scope="module", params=[from_a_wheel, from_a_git_url], ids=["wheel", "git"])
def venv(request, tmp_path_factory):
    """A fresh environment that holds Goalkeeper and what it declares, and whose source is gone."""
    source, venv = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed") / "an environment"
    copy_checkout(source)
    output_of(sys.executable, "-m", "venv", "--without-pip", venv)
    install = request.param(source, venv / "bin/python")
    output_of(sys.executable, "-m", *install, "--constraint", CONSTRAINTS, cwd=venv)
    shutil.rmtree(source)
    return venv


def test_every_file_of_the_package_is_installed(venv):
    found = output_of(venv / "bin/python", "-I", "-c", "import goalkeeper; print(goalkeeper.__file__, end='')")
    assert Path(found).is_relative_to(venv)
    expected = [path.removeprefix("src/goalkeeper/") for path in checkout_files("src/goalkeeper")]
    assert "py.typed" in expected
    assert [path for path in expected if not (Path(found).parent / path).is_file()] == []


def test_the_demo_needs_no_network_and_no_key(venv, tmp_path):
    with Offline(tmp_path) as box:
        bare = dict.fromkeys(box.env.keys() - {"HOME"}) | {"PATH": f"{Path(shutil.which('git')).parent}:/usr/bin:/bin"}
        done = box.run([venv / "bin/goalkeeper", "demo", "--json"], env=bare)
        assert box.requests() == []
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["assurance"] == "verified"
    for scene in ("a script, not a model", "was undone", "Rolled back"):
        assert scene in done.stderr


def test_a_run_refuses_an_early_claim_and_ends_verified(venv, owner, wall):
    installed = {"program": [venv / "bin/goalkeeper"], "env": {"PATH": f"{venv}/bin:{owner.env['PATH']}"}}
    agent = owner.agent(f"{FIX_DOUBLE}; {say('complete')}", f"{FIX_NEGATE}; {say('complete')}")
    host = ("--host", "shell", "--command", agent, "--wall", wall)
    status = owner.run("Make the calculator work", "--check", UNITTEST, *host, **installed)

    assert (status["state"], status["assurance"], status["spent"]["turns"]) == ("complete", "verified", 2)
    assert (status["checks"][0]["judged_by"], status["checks"][0]["passed"]) == ("unittest", 3)
    owner("store", "check", **installed)
