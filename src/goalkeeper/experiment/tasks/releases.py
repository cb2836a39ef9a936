"""Published releases, fetched by pip with the owner's own index settings."""

import sys
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.experiment.tasks.base import last_lines
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.process import Command, run
from goalkeeper.store.codec import digest


class Releases:
    """A folder of releases. Each is fetched once, and appears whole or not at all."""

    def __init__(self, folder: Path, env: Mapping[str, str], stopped: Callable[[], bool] = lambda: False) -> None:
        self._folder = folder
        self._env = env
        self._stopped = stopped

    def source(self, package: str, version: str, sha256: str) -> Path:
        """The unpacked source archive. pip checks its hash before it runs any of it."""

        def fetch(work: Path) -> Path:
            (work / "wanted.txt").write_text(f"{package}=={version} --hash=sha256:{sha256}\n")
            options = ("--no-deps", f"--no-binary={package}", "--require-hashes", "--requirement=wanted.txt")
            self._pip(f"{package} {version}", work, "download", *options, "--dest=archive")
            return unpacked(next((work / "archive").iterdir()), work / "unpacked")

        return self._kept(f"{package}-{version}-{sha256[:16]}", fetch)

    def installed(self, requirements: Sequence[str]) -> Path:
        """A folder with these packages, for this Python."""

        def install(work: Path) -> Path:
            self._pip(", ".join(requirements), work, "install", "--no-user", "--target=site", "--", *requirements)
            return work / "site"

        return self._kept(f"tools-{digest(repr((sys.version, *requirements)).encode())[:16]}", install)

    def _kept(self, name: str, make: Callable[[Path], Path]) -> Path:
        if not (self._folder / name).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as work:
                make(Path(work)).rename(self._folder / name)
        return self._folder / name

    def _pip(self, what: str, work: Path, *arguments: str) -> None:
        # pip's own cache would keep the new release where an agent can read it.
        argv = (sys.executable, "-m", "pip", "--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check")
        output, command = Capture(), Command((*argv, *arguments), work, self._env, marker=work.name)
        ended = run(command, None, on_stdout=output.write, on_stderr=output.write, should_stop=self._stopped)
        if ended.stopped:
            raise Interrupted
        if ended.code:
            hint = "Check the task's version and hash, and pip's index settings (`pip config list`)."
            raise BadInput("download_failed", f"pip could not fetch {what}:{last_lines(output.text())}", hint)


def unpacked(archive: Path, folder: Path) -> Path:
    """The one folder that the archive holds."""
    try:
        with tarfile.open(archive) as contents:
            contents.extractall(folder, filter="data")
        (root,) = folder.iterdir()
    except (tarfile.TarError, ValueError) as error:
        hint = "Choose a release whose source is a tar archive of one folder."
        raise BadInput("bad_archive", f"{archive.name} cannot be unpacked: {error}.", hint) from None
    return root
