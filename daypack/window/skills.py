"""A folder of SKILL.md files: a short index for the system prompt, and each body only when it is asked for."""

import html
import os
import re
from pathlib import Path

from daypack import limits
from daypack.errors import DaypackError, InputError, LimitError, NotFoundError, RefusedError
from daypack.text.decoding import decode
from daypack.window.bodies import Json

_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")
_DESCRIPTION_CHARS = 1_024


class Skills:
    """Read once, so that the index, which is part of the cached prefix, does not change under a conversation."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not (root := Path(folder).expanduser().resolve()).is_dir():
            raise NotFoundError(f"there is no folder {folder}; name the one that holds each skill's folder")
        self.descriptions: dict[str, str] = {}
        # Path to reason.
        self.skipped: dict[str, str] = {}
        self._bodies: dict[str, str] = {}
        for path in sorted(root.glob("*/SKILL.md")):
            try:
                self.descriptions[path.parent.name], self._bodies[path.parent.name] = _read(path, root)
            except (DaypackError, OSError) as error:
                self.skipped[path.relative_to(root).as_posix()] = str(error)

    def index(self) -> str:
        lines = [f"- {name}: {html.escape(text, quote=False)}" for name, text in self.descriptions.items()]
        opening = "<skills>\nWhen one of these fits the task, call load_skill with its name before you start."
        return "\n".join([opening, *lines, "</skills>"]) if lines else ""

    def body(self, name: str) -> str:
        if name not in self._bodies:
            raise NotFoundError(f"there is no skill {name!r}; choose one of {', '.join(self._bodies) or 'none'}")
        return self._bodies[name]

    def tool(self) -> Json:
        """The definition of `load_skill`. `Window.build` translates it for other providers."""
        schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
        return {"name": "load_skill", "description": "Load a skill's instructions.", "input_schema": schema}


def _read(path: Path, root: Path) -> tuple[str, str]:
    from daypack.indexers.readers.front_matter import front_matter

    if not path.is_file() or not path.resolve().is_relative_to(root):
        raise RefusedError("it is not a file inside the skills folder")
    if path.stat().st_size > limits.NOTE_BYTES:
        raise LimitError(f"it is over {limits.NOTE_BYTES // limits.MB} MB")
    text = decode(path.read_bytes())
    front, lines = front_matter(text)
    if not front:
        raise InputError("it does not start with YAML front matter")
    if str(front.get("name")) != path.parent.name or not _NAME.fullmatch(path.parent.name):
        raise InputError("`name` must be its folder's name, in lowercase letters, digits and single hyphens")
    if not isinstance(description := front.get("description"), str) or not 0 < len(description) <= _DESCRIPTION_CHARS:
        raise InputError(f"`description` must have 1 to {_DESCRIPTION_CHARS:,} characters")
    return " ".join(description.split()), "\n".join(text.split("\n")[lines:]).strip()
