"""The file system inside the wall, as layers of which the deepest wins."""

import os
from pathlib import Path

from goalkeeper.kernel.base import Value
from goalkeeper.sandbox.places import real, within

DEVICES = Path("/dev")
MAX_KEPT_ENTRIES = 500  # each is a mount, and bubblewrap takes only so many


class Layer(Value, frozen=True):
    source: Path | None  # None is an empty folder
    writable: bool
    forgetful: bool = False  # what is written goes to an overlay, and vanishes with the wall


class Layout:
    """Layers by the path at which they appear. At one path, the last one laid wins."""

    def __init__(self) -> None:
        self._layers = {Path("/"): Layer(Path("/"), writable=False)}
        self._links: dict[Path, Path] = {}

    def show(self, source: Path, target: Path, *, writable: bool, forgetful: bool = False) -> None:
        if os.path.exists(source):
            self._layers[target] = Layer(source, writable, forgetful)

    def keep(self, path: Path) -> None:
        """Brings back, read-only, a path that a layer has covered. A link stays a link."""
        if not path.is_symlink():
            self.show(path, path, writable=False)
        elif (place := self.source_of(path)) and not os.path.lexists(place):
            self._links[path] = real(path)

    def let_grow(self, folder: Path) -> None:
        """Lets a read-only folder take new entries, which vanish with the wall. Those it has stay as they are."""
        if folder == Path("/") or self.source_of(folder) != folder or self._layers[self._top_of(folder)].writable:
            return
        try:
            entries = [entry for entry in folder.iterdir() if entry not in self._layers]
        except OSError:
            return
        if len(entries) > MAX_KEPT_ENTRIES:
            return
        self._layers[folder] = Layer(None, writable=True)
        for entry in entries:
            if os.path.islink(entry):
                self._links[entry] = real(entry)
            else:
                self.show(entry, entry, writable=False)

    def hide(self, path: Path) -> None:
        """Covers the path, also where it appears inside a folder that is mounted elsewhere."""
        if not os.path.exists(path):
            return
        # Bubblewrap's mounts allow no devices, so this /dev/null can be neither read nor written.
        cover = Layer(None if path.is_dir() else Path(os.devnull), writable=False)
        for target, layer in list(self._layers.items()):
            if layer.source and within(path, layer.source) and (path != layer.source or target == path):
                place = target / path.relative_to(layer.source)
                if self.source_of(place) == path:
                    self._layers[place] = cover

    def source_of(self, path: Path) -> Path | None:
        """The outside path that appears at this inside one."""
        top = self._top_of(path)
        source = self._layers[top].source
        return source / path.relative_to(top) if source else None

    def arguments(self) -> list[str]:
        """Bubblewrap's options for this layout."""
        layers = self._anchors() | self._layers
        root, *others = sorted(layers, key=lambda target: len(target.parts))
        sealed_last = [target for target in others if self._needs_mount_points(target)]
        options = [*_options(root, layers[root]), "--dev", str(DEVICES), "--proc", "/proc"]
        for target in others:
            layer = layers[target]
            options += _options(target, Layer(layer.source, writable=True) if target in sealed_last else layer)
        for link, destination in self._links.items():
            options += ["--symlink", str(destination), str(link)]
        for target in sealed_last:
            options += ["--remount-ro", str(target)]
        return options

    def _needs_mount_points(self, target: Path) -> bool:
        """Whether this is a read-only stand-in for a folder, which may lack the places for deeper layers."""
        layer = self._layers.get(target)
        if layer is None or layer.writable or layer.source == target:
            return False
        return layer.source is None or any(deeper != target and within(deeper, target) for deeper in self._layers)

    def _top_of(self, path: Path) -> Path:
        return path if path in self._layers else next(folder for folder in path.parents if folder in self._layers)

    def _anchors(self) -> dict[Path, Layer]:
        """The writable folders above each protected path, mounted on themselves so that they cannot be renamed."""
        above = {folder for target, layer in self._layers.items() if not layer.writable for folder in target.parents}
        tops = {folder: self._layers[self._top_of(folder)] for folder in above}
        return {
            folder: Layer(source, writable=True)
            for folder, top in tops.items()
            if top.writable and not top.forgetful and (source := self.source_of(folder)) and _is_plain(source)
        }


def _is_plain(folder: Path) -> bool:
    """Mounting a link would show whatever it leads to, hidden or not."""
    return os.path.isdir(folder) and real(folder) == folder


def _options(target: Path, layer: Layer) -> list[str]:
    if layer.source is None:
        return ["--tmpfs", str(target)]
    if layer.forgetful:
        return ["--overlay-src", str(layer.source), "--tmp-overlay", str(target)]
    if not layer.writable:
        return ["--ro-bind-try", str(layer.source), str(target)]  # another program may have just removed it
    return ["--dev-bind" if within(target, DEVICES) else "--bind", str(layer.source), str(target)]
