"""What an index remembers of the paths that it was given, so that it can sync them again and follow them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Root(NamedTuple):
    """A folder that was synced, with the patterns and the read options of that run."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    options: str | None = None


@dataclass
class Roots:
    """The remembered folders by their real paths, and the real path behind each symbolic link that was given."""

    folders: dict[str, Root] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Roots:
        folders = {
            path: Root(tuple(root["include"]), tuple(root["exclude"]), root["options"])
            for path, root in settings.get("roots", {}).items()
        }
        return cls(folders, dict(settings.get("links", {})))

    def as_settings(self) -> dict[str, Any]:
        folders = {
            path: {"include": list(root.include), "exclude": list(root.exclude), "options": root.options}
            for path, root in self.folders.items()
        }
        return {"roots": folders, "links": dict(self.links)}

    def around(self, path: str) -> list[str]:
        """Return the remembered folders that contain a path, the outermost first."""
        return sorted(folder for folder in self.folders if is_within(path, folder))

    def record_name(self, name: str, target: str) -> str | None:
        """Remember that `name` leads to `target`. Return its former target, if no other name leads there now."""
        former, targets = self.links.get(name), set(self.links.values())
        if name != target and target in self.folders and target not in targets:
            self.links[target] = target  # it was given by its own name before
        if name != target or target in targets:
            self.links[name] = target
        else:
            self.links.pop(name, None)
        return None if former in (None, target) or former in self.links.values() else former

    def forget(self, paths: Iterable[str]) -> None:
        """Drop these folders or files, and the links to them."""
        dropped = set(paths)
        self.folders = {path: root for path, root in self.folders.items() if path not in dropped}
        self.links = {name: target for name, target in self.links.items() if target not in dropped}


def is_within(path: str, folder: str) -> bool:
    """Return whether a path is the folder or lies under it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
