"""Installing, uninstalling, and saying what is installed."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from goalkeeper import extras
from goalkeeper.attached.install.document import UnusableSettings
from goalkeeper.attached.install.files import PendingFiles, remove_if_empty
from goalkeeper.attached.install.launcher import Launcher
from goalkeeper.attached.install.parts import InstalledPart, OwnFiles, Server
from goalkeeper.attached.install.receipt import Mend, Receipt
from goalkeeper.attached.install.targets import TARGETS, Env, Target
from goalkeeper.errors import BadInput
from goalkeeper.store.home import Home

State = Literal["installed", "outdated", "edited", "missing", "unavailable", "unknown"]
_Entries = dict[Path, list[str]]
_NOTHING_LEFT = ("", "{}", '{"version":1,"hooks":{}}')


class HostReport(msgspec.Struct):
    host: str
    folder: str
    parts: dict[str, State]  # skill, hooks and mcp
    notes: list[str]


class Change(msgspec.Struct):
    path: str
    diff: list[str]  # of our entries alone, since any line of the user's may hold a secret


class Report(msgspec.Struct):
    hosts: list[HostReport]
    changes: list[Change] = []


class Installer:
    """With no `hosts` it serves those that are on the PATH or have a configuration folder. It never starts one."""

    def __init__(self, env: Env, hosts: Sequence[str] = (), launcher: Launcher | None = None) -> None:
        if unknown := [name for name in hosts if name not in TARGETS]:
            raise BadInput("unknown_host", f"Nothing can be set up in {unknown[0]!r}.", _CHOICES)
        self._launcher = launcher or Launcher.running()
        self._receipt_path = Home.from_environment(env).path / "workflow-skills.json"
        targets = {name: TARGETS[name](env, self._launcher) for name in hosts or TARGETS}
        self._targets = {name: target for name, target in targets.items() if hosts or target.is_present(env)}
        self._parts = [part for target in self._targets.values() for part in target.parts.values()]

    def status(self) -> Report:
        return Report([self._report(name, target) for name, target in self._targets.items()])

    def install(self, *, dry_run: bool = False) -> Report:
        if not self._targets:
            raise BadInput("no_host", "No agent is on the PATH or has a configuration folder.", _CHOICES)
        self._launcher.require_startable()
        files = PendingFiles()
        receipt = Receipt.read(files[self._receipt_path].text)
        before = self._entries(files)
        for part in self._parts:
            if not self._obstacle(part, files):
                part.add(files)
            elif isinstance(part, Server):
                part.remove(files)  # a server that cannot start is an error in every session
        self._note_the_way_back(files, receipt, before)
        return self._finish(files, receipt, before, dry_run=dry_run)

    def uninstall(self, *, dry_run: bool = False) -> Report:
        files = PendingFiles()
        receipt = Receipt.read(files[self._receipt_path].text)
        before = self._entries(files)
        self._remove_all(files)
        for draft in files.changed():
            name = str(draft.path)
            if draft.text is not None and name in receipt.mends:
                draft.text = receipt.mends[name].applied(draft.text)
            if name in receipt.files and "".join((draft.text or "").split()) in _NOTHING_LEFT:
                draft.text = None
            receipt.forget(name)
        gone = [draft.path for draft in files.changed() if draft.text is None]
        folders = [Path(each) for each in receipt.folders if any(path.is_relative_to(each) for path in gone)]
        needed = {str(folder) for file in receipt.files for folder in Path(file).parents}
        receipt.folders = [folder for folder in receipt.folders if folder in needed]
        report = self._finish(files, receipt, before, dry_run=dry_run)
        if not dry_run:
            remove_if_empty(folders)
        return report

    def _note_the_way_back(self, files: PendingFiles, receipt: Receipt, before: _Entries) -> None:
        """Uninstalls a copy, and notes where that falls short of the first bytes."""
        rehearsal = PendingFiles()
        for draft in files.changed():
            rehearsal[draft.path].text = draft.text
        self._remove_all(rehearsal)
        had_ours = {files[path].path for path, lines in before.items() if lines}
        for draft in files.changed():
            if draft.path not in had_ours:
                name, bare = str(draft.path), rehearsal[draft.path].text
                receipt.forget(name)
                if draft.before is None:
                    receipt.files.append(name)
                elif bare is not None and bare != draft.before:
                    receipt.mends[name] = Mend.between(bare, draft.before)
        receipt.folders = sorted({*receipt.folders, *map(str, files.missing_folders())})

    def _finish(self, files: PendingFiles, receipt: Receipt, before: _Entries, *, dry_run: bool) -> Report:
        changes = [
            Change(str(path), _diff(before[path], lines))
            for path, lines in self._entries(files).items()
            if files[path].text != files[path].before
        ]
        if changes:
            files[self._receipt_path].text = receipt.written()
        files.require_writable()
        if not dry_run:
            files.commit()
        return Report(self.status().hosts, changes)

    def _remove_all(self, files: PendingFiles) -> None:
        for part in reversed(self._parts):
            part.remove(files)

    def _entries(self, files: PendingFiles) -> _Entries:
        entries: _Entries = {}
        for part in self._parts:
            for path, lines in part.ours(files).items():
                entries.setdefault(path, []).extend(lines)
        return entries

    def _obstacle(self, part: InstalledPart, files: PendingFiles) -> str | None:
        if isinstance(part, Server) and not self._launcher.has_mcp:
            command = extras.install_command("mcp")
            return f"The MCP server needs the `mcp` extra. Run `{command}`, and install again."
        return part.obstacle(files)

    def _report(self, name: str, target: Target) -> HostReport:
        report = HostReport(name, str(target.folder), dict.fromkeys(target.parts, "unknown"), [])
        try:
            for label, part in target.parts.items():
                files = PendingFiles()
                if obstacle := self._obstacle(part, files):
                    is_edited = isinstance(part, OwnFiles) and part.edited(files)
                    report.parts[label] = "edited" if is_edited else "unavailable"
                    report.notes.append(obstacle)
                    continue
                is_there = any(part.ours(files).values())
                part.add(files)
                report.parts[label] = "installed" if not files.changed() else "outdated" if is_there else "missing"
            report.notes += target.notes(PendingFiles())
        except UnusableSettings as error:
            report.notes.append(error.message)
        return report


_CHOICES = f"Name one with --host: {', '.join(TARGETS)}."


def _diff(before: list[str], after: list[str]) -> list[str]:
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]
