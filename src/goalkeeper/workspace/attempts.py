"""Where running attempts and parallel lanes keep their files."""

from pathlib import Path

from goalkeeper.workspace import disk


class AttemptFolder:
    """The files of one start of a host. The folder lasts until the attempt's end is in the log."""

    def __init__(self, workspace_folder: Path, goal: str, start: int) -> None:
        """`start` counts the goal's starts of a host, so that no attempt can be handed another's result."""
        self.path = workspace_folder / "attempts" / f"{goal}.{start}"
        self.exchange = self.path / "exchange"  # the only part that the agent may write, with `tmp`
        self.result = self.exchange / "result.json"
        self.notes = self.exchange / "notes.txt"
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


def attempt_folders(workspace_folder: Path, goal: str) -> list[Path]:
    return [folder for folder in workspace_folder.glob("attempts/*") if folder.name.rpartition(".")[0] == goal]


def lanes_folder(workspace_folder: Path, goal: str) -> Path:
    return workspace_folder / "lanes" / goal


def lane_folder(workspace_folder: Path, goal: str, lane: str) -> Path:
    return lanes_folder(workspace_folder, goal) / (f"todo-{lane}" if lane else "branch")


def in_place_folder(workspace_folder: Path, goal: str) -> Path:
    """Give the folder of the private tree for turns whose work lands in the checkout."""
    return lanes_folder(workspace_folder, goal) / "checkout"


def tree_in(lane_folder: Path, checkout: Path) -> Path:
    """Give the place of a lane's tree. It keeps the checkout's name, since some tools go by that."""
    return lane_folder / "work" / checkout.name


def goals_with_lanes(workspace_folder: Path) -> set[str]:
    return {lane.parent.name for lane in workspace_folder.glob("lanes/*/*")}
