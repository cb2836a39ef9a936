"""The files of an attempt that is running. They last until its end is in the log."""

from pathlib import Path

from goalkeeper.workspace import disk


class AttemptFolder:
    def __init__(self, workspace_folder: Path, goal: str, start: int) -> None:
        """`start` counts the goal's starts of a host, so that no attempt can be handed another's result."""
        self.path = workspace_folder / "attempts" / f"{goal}.{start}"
        self.exchange = self.path / "exchange"  # the only part that the agent may write, with `tmp`
        self.result = self.exchange / "result.json"
        self.tmp = self.path / "tmp"
        self.log = self.path / "log"
        self.heartbeat = self.path / "heartbeat"  # its time is when the runner was last alive

    def prepare(self) -> None:
        disk.destroy(str(self.path))
        self.exchange.mkdir(parents=True)
        self.tmp.mkdir()
        self.heartbeat.touch()

    def read_log(self) -> bytes:
        return self.log.read_bytes() if self.log.exists() else b""
