"""Files as a tree whose folders can be shown folded, as one line with a count."""

import heapq
from collections.abc import Iterable

from msgspec import Struct


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # A folded folder's path ends with a slash.
    path: str
    # In o200k_base.
    tokens: int
    # Guessed from the size in bytes, wholly or in part, because the index has not come to it yet.
    estimate: bool = False
    # How many files a folded folder holds, at any depth.
    files: int | None = None
    lines: int | None = None
    # Why it has no text.
    skipped: str = ""


def place_of(path: str) -> tuple[str, str]:
    """The folder that holds a file or a folder, and its name there."""
    cut = path.rfind("/", 0, len(path) - 1) + 1
    return path[:cut], path[cut:]


def order_of(path: str) -> tuple[str, bool, str]:
    """Within a folder its folders come first, so that a first page shows the layout."""
    return place_of(path)[0], not path.endswith("/"), path


def total(path: str, entries: list[Entry]) -> Entry:
    return Entry(
        path=path,
        tokens=sum(entry.tokens for entry in entries),
        estimate=any(entry.estimate for entry in entries),
        files=sum(entry.files or 1 for entry in entries),
    )


class Tree:
    def __init__(self, top: str, files: Iterable[Entry]) -> None:
        self._top = top
        self._children: dict[str, list[Entry]] = {top: []}
        for file in files:
            self._children.setdefault(place_of(file.path)[0], []).append(file)
        for folder in list(self._children):
            while folder != top and (folder := place_of(folder)[0]) not in self._children:
                self._children[folder] = []
        # Backwards, a folder comes before its parent.
        for folder in sorted(self._children, reverse=True)[:-1]:
            self._children[place_of(folder)[0]].append(total(folder, self._children[folder]))
        for children in self._children.values():
            children.sort(key=lambda child: (not child.files, child.path))

    def size(self) -> int:
        """The lines below the top level when nothing is folded."""
        return sum(len(children) for folder, children in self._children.items() if folder != self._top)

    def entries(self, room: int) -> list[Entry]:
        """The top level, with folders opened for up to `room` more lines: the shallow first, and then the small."""
        opened: set[str] = set()
        waiting = [(0, 0, self._top)]
        while waiting:
            depth, size, folder = heapq.heappop(waiting)
            if size > room:
                continue
            room -= size
            opened.add(folder)
            for child in self._children[folder]:
                if child.files:
                    size = len(self._children[child.path])
                    # A chain such as src/main/java/ is one step, and a crowded folder waits its turn longer.
                    heapq.heappush(waiting, (depth + (size > 1) + size // 25, size, child.path))
        return [child for folder in sorted(opened) for child in self._children[folder] if child.path not in opened]
