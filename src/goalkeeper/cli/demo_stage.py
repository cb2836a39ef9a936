"""Driving the goals of the dashboard's demo, each with a runner of its own."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.api.project import Project
from goalkeeper.demo import task
from goalkeeper.demo.scene import DemoScene, scenes
from goalkeeper.errors import GoalkeeperError, Interrupted
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.spec import WallMode
from goalkeeper.runner.observer import Observer
from goalkeeper.views.todos import GateView


class _StandIn(Observer):
    """Prints nothing, so that the sign-in link stays in view, and leaves the gates to the visitor."""

    def __init__(self, scene: DemoScene, stop: threading.Event) -> None:
        self._scene = scene
        self.stop = stop

    def answers(self, gate: GateView) -> Command | None:
        return AnswerGate(gate.id, True) if self._scene.signed_off else None


@contextmanager
def staged(folder: Path, env: Mapping[str, str], wall: WallMode | None, observer: Observer) -> Iterator[None]:
    def play(scene: DemoScene) -> None:
        try:
            with suppress(Interrupted):
                _play(replace(scene, goal=replace(scene.goal, wall=wall or "auto")), folder, env, observer.stop)
        except GoalkeeperError as error:
            observer.notice(f"{scene.name}: {error}")

    runners = []
    try:
        for scene in scenes():
            task.create(folder / scene.name, scene.files)
            runners.append(threading.Thread(target=play, args=[scene], name=scene.name))
            runners[-1].start()
        yield
    finally:
        observer.stop.set()
        for runner in runners:
            runner.join()


def _play(scene: DemoScene, folder: Path, env: Mapping[str, str], stop: threading.Event) -> None:
    with Project(folder / scene.name, env=env, observer=_StandIn(scene, stop)) as project:
        goal = project.start_goal(scene.first_goal)
        if scene.revision:
            for _ in range(scene.revision.after_turns):
                goal.run(once=True)
            goal.revise(scene.goal, scene.revision.reason)
        goal.run(wait=True)
