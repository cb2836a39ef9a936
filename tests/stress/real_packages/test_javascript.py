"""qs, with tape under nyc in a real node_modules: the source of 6.11.0 is brought up to the tests of 6.13.0."""

import json
import re

import pytest

from stress.real_packages.releases import npm_tarball, output_of
from stress.real_packages.upgrade import begin_upgrade, changed_files, claims, drive, take, verdicts

CHECK = "npm run tests-only"
SOURCES = ("lib/utils.js", "lib/parse.js", "lib/stringify.js")
# The rest of its development dependencies are linters and bundlers.
TEST_TOOLS = {
    "es-value-fixtures": "1.4.2",
    "for-each": "0.3.3",
    "has-override-mistake": "1.0.1",
    "has-property-descriptors": "1.0.2",
    "has-symbols": "1.0.3",
    "iconv-lite": "0.5.2",
    "mock-property": "1.0.3",
    "nyc": "10.3.2",
    "object-inspect": "1.13.2",
    "safer-buffer": "2.1.2",
    "tape": "5.8.1",
}


@pytest.fixture
def new(owner):
    """The later release, once the owner's repository is set up."""
    old, new = (npm_tarball("qs", version, owner.folder / "releases") for version in ("6.11.0", "6.13.0"))
    manifest = json.loads((old / "package.json").read_text()) | {"devDependencies": TEST_TOOLS}
    (old / "package.json").write_text(json.dumps(manifest, indent=4))
    begin_upgrade(owner, old, new, "test", ignoring=["node_modules/", "coverage/", ".nyc_output/"])
    output_of("npm", "install", "--ignore-scripts", "--no-audit", "--no-package-lock", cwd=owner.repo)
    owner.env["npm_config_update_notifier"] = "false"
    return new


def names_with(result, tap):
    """The tests, in tape's own output, that have an assertion with this result."""
    sections = re.split(r"^# ", tap, flags=re.MULTILINE)
    return [section.partition("\n")[0] for section in sections if f"\n{result} " in section]


def test_the_upstream_change_is_verified_only_once_it_is_whole(owner, new, wall):
    at_first = owner.shell(f"! {CHECK}")
    status = drive(owner, CHECK, wall, *(take(new, source) for source in SOURCES))

    (check,) = status["checks"]
    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert status["wall"] == ("off" if wall == "off" else "enforced")
    assert (check["role"], check["judged_by"]) == ("proof", "tap")
    failing = names_with("not ok", at_first)
    assert (check["proof_size"], check["proof_tests"][0]) == (len(failing), failing[0])

    assert claims(owner) == ["complete"] * 3
    first, second, last = verdicts(owner)
    assert len(failing) == first["tests"]["failed"] > second["tests"]["failed"] > 0
    assert (second["shortfall"], last["shortfall"]) == (f"{second['tests']['failed']} tests failed", None)
    assert owner.grades() == ["activity", "progress", "progress"]
    assert second["failing"][0] in owner.prompt(3)

    assert check["passed"] + check["skipped"] == len(names_with("ok", owner.shell(CHECK)))
    assert changed_files(owner) == set(SOURCES)
    owner("store", "check")
