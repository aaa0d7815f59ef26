"""The six tools by name. Each is imported when first used, since a command runs only one."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from daypack.tools.tool import Tool

_NAMES = ("search", "pack", "list", "grep", "read", "outline")


class _Tools(Mapping[str, Tool[Any, Any]]):
    def __getitem__(self, name: str) -> Tool[Any, Any]:
        if name not in _NAMES:
            raise KeyError(name)
        tool: Tool[Any, Any] = import_module(f"daypack.tools.{name}").TOOL
        return tool

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


TOOLS = _Tools()
