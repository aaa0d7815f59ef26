"""Corpus: opens a source and wires the parts below."""

# What only a type checker imports stays in quotes, or `inspect.signature` would fail on it.
# ruff: noqa: UP037

import dataclasses
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from daypack.errors import InputError, NotFoundError
from daypack.indexers import homes
from daypack.indexers.sources import open_source
from daypack.indexers.sources.source import Policy, Source
from daypack.indexers.words import Progress
from daypack.models.embedder import embedder_id
from daypack.settings import Settings
from daypack.store import is_embedded, open_store, open_stored
from daypack.store.records import Store
from daypack.tools.context import Context, Filters, open_context
from daypack.tools.places import Places
from daypack.tools.registry import TOOLS
from daypack.tools.status import Status, status
from daypack.tools.tool import Request, Tool

if TYPE_CHECKING:
    from daypack.tools.grep import GrepResult
    from daypack.tools.list import ListResult
    from daypack.tools.outline import OutlineResult
    from daypack.tools.pack import PackResult
    from daypack.tools.read import ReadResult
    from daypack.tools.search import SearchResult

Location = str | os.PathLike[str]


class Corpus:
    """A folder, a git URL or a JSON Lines file, with its index. Safe to share between threads."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        policy: Policy | None = None,
        *,
        name: str | None = None,
        weights: Mapping[str, float] | None = None,
        progress: Progress | None = None,
        followed: Store | None = None,
    ) -> None:
        """A `followed` store is one that others write, and this corpus only reads."""
        self.name, self.settings, self.source = name or source.name, settings, source
        self._policy, self._places = policy or Policy(), Places(source)
        self._context = open_context(source, followed or self._store(), settings, weights=weights, progress=progress)
        self._finish = weakref.finalize(self, self._context.close)
        if followed:
            self._context.indexer.follow()

    def _store(self) -> Store:
        source, embedder = self.source, embedder_id(self.settings.embedder)
        index = homes.index_name(source, self._policy)
        if is_embedded(self.settings):
            homes.note_use(self.settings.home / "indexes" / index, source)
        # Every replica has the uploads themselves, and a name that is used again means another corpus.
        if hold := getattr(source, "hold", None):
            return open_store(self.settings, index, embedder, current_stamp=source.stamp, hold=hold)
        return open_store(
            self.settings, index, embedder, name=self.name, count_files=lambda: len(source.listing().stamps)
        )

    @classmethod
    def open(
        cls,
        source: Location,
        *,
        name: str | None = None,
        ref: str | None = None,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        allow_ignored: bool = False,
        allow_secrets: bool = False,
        allow_outside_links: bool = False,
        force: bool = False,
        home: Location | None = None,
        store: str | None = None,
        embedder: str | None = None,
        reranker: str | None = None,
        tokenizer: str | None = None,
        weights: Mapping[str, float] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Nothing is indexed and no model is loaded until a call needs it. docs/library.md explains each option."""
        settings = Settings.load(home=home, store=store, embedder=embedder, reranker=reranker, tokenizer=tokenizer)
        policy = Policy(
            include=(include,) if isinstance(include, str) else tuple(include),
            exclude=(exclude,) if isinstance(exclude, str) else tuple(exclude),
            allow_ignored=allow_ignored,
            allow_secrets=allow_secrets,
            allow_outside_links=allow_outside_links,
            force=force,
        )
        if isinstance(source, str) and source.startswith("stored:"):
            from daypack.indexers.sources.stored import Stored

            if ref or policy != Policy():
                raise InputError("a stored corpus holds what its indexer chose; narrow a call with `paths` instead")
            stored = source.removeprefix("stored:") or name or ""
            followed = open_stored(settings, stored, embedder_id(settings.embedder))
            return cls(Stored(followed, stored), settings, name=name, weights=weights, followed=followed)
        opened = open_source(source, policy, settings.home, ref)
        saved = homes.saved_choices(opened, settings.home)
        kept = replace(policy, include=policy.include or saved.include, exclude=policy.exclude or saved.exclude)
        if kept != policy:
            opened.close()
            opened = open_source(source, kept, settings.home, ref)
        return cls(opened, settings, kept, name=name, weights=weights, progress=progress)

    @classmethod
    def join(cls, corpora: Mapping[str, Corpus]) -> Self:
        """One corpus over several, which must stay open. Each path starts with its corpus's name."""
        from daypack.indexers.sources.joined import Joined

        if not corpora:
            raise InputError("there is no corpus to join; give at least one")
        joined = Joined({name: corpus.source for name, corpus in corpora.items()})
        joined.key += repr(sorted((name, corpus._policy) for name, corpus in corpora.items()))
        settings = next(iter(corpora.values())).settings
        if not any(is_embedded(corpus.settings) for corpus in corpora.values()):
            from daypack.store.qdrant.joined import JoinedStore

            whole = cls(joined, settings, followed=JoinedStore({name: c._context.store for name, c in corpora.items()}))
            whole._context.indexer.follow([corpus._context.indexer for corpus in corpora.values()])
            return whole
        whole = cls(joined, replace(settings, store=""))
        whole._context.indexer.contexts.members = {name: c._context.indexer.contexts for name, c in corpora.items()}
        return whole

    def index(
        self,
        vectors: bool = True,
        *,
        context: str | None = None,
        dry_run: bool = False,
        context_calls: int | None = None,
        context_window: int | None = None,
        shard: str | None = None,
        adopt: bool = False,
    ) -> Status:
        """Write every layer, or only words and structure. It carries on from wherever an earlier run stopped.

        `context="PROVIDER:MODEL"` has that model place each chunk in its document: see docs/chunk-context.md.
        `shard="I/N"` and `adopt` are for several machines and one Qdrant: see docs/deployment.md.
        """
        from daypack.tools.indexing import IndexRequest, index

        request = IndexRequest(vectors, context, dry_run, context_calls, context_window, shard, adopt)
        return index(self._context, self.name, request)

    def drop(self) -> None:
        """Delete the index, which in Qdrant nothing else does. The source is left alone."""
        self._context.store.reset()

    def remember(self) -> None:
        """Keep `include` and `exclude` for later opens of this source that give none."""
        choices = homes.Choices(include=self._policy.include, exclude=self._policy.exclude)
        homes.save_choices(self.source, self.settings.home, choices)

    def start(self) -> None:
        """For servers: index in the background. Calls then wait only so long, and state their coverage."""
        self._context.indexer.start()

    def status(self, scope: Filters = None) -> Status:
        return self.context(scope).run(status)

    def search(self, query: str = "", k: int = 10, effort: str = "auto", **arguments: Any) -> "SearchResult":
        result: SearchResult = self.call("search", {"query": query, "k": k, "effort": effort, **arguments})
        return result

    def pack(self, query: str, budget: int | None = None, **arguments: Any) -> "PackResult":
        result: PackResult = self.call("pack", {"query": query, "budget": budget, **arguments})
        return result

    def list(self, path: str | None = None, **arguments: Any) -> "ListResult":
        result: ListResult = self.call("list", {"path": path, **arguments})
        return result

    def grep(self, pattern: str, **arguments: Any) -> "GrepResult":
        result: GrepResult = self.call("grep", {"pattern": pattern, **arguments})
        return result

    def read(
        self, path: str, start_line: int | None = None, end_line: int | None = None, **arguments: Any
    ) -> "ReadResult":
        lines = {"start_line": start_line, "end_line": end_line}
        result: ReadResult = self.call("read", {"path": path, **lines, **arguments})
        return result

    def outline(self, path: str | None = None, **arguments: Any) -> "OutlineResult":
        result: OutlineResult = self.call("outline", {"path": path, **arguments})
        return result

    def call(self, name: str, arguments: Mapping[str, Any], scope: Filters = None) -> Any:
        """Run a tool by name. `scope` is a `where` that the arguments cannot lift."""
        tool = _tool(name)
        return self._run(tool, tool.parse(arguments), scope)

    def show(self, name: str, arguments: Mapping[str, Any], scope: Filters = None) -> tuple[Any, str]:
        """The result, and its text for a person or a model, which fits the given or the default budget."""
        tool = _tool(name)
        request = tool.parse(arguments)
        request = replace(request, budget=tool.budget_for(request))
        result = self._run(tool, request, scope)
        return result, tool.render(request, result)

    def _run(self, tool: Tool[Any, Any], request: Request, scope: Filters) -> Any:
        with self._context.indexer.background.giving_way():
            return self.context(scope).run(lambda context: tool.run(context, self._places.of(request)))

    def context(self, scope: Filters = None) -> Context:
        """For servers, which write and erase uploads: the corpus's parts, as a caller with that scope sees them."""
        if not self._finish.alive:
            raise InputError("this corpus is closed; open it again")
        return dataclasses.replace(self._context, scope=scope)

    def close(self) -> None:
        self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _tool(name: str) -> Tool[Any, Any]:
    if name not in TOOLS:
        raise NotFoundError(f"no tool {name!r}; there are {', '.join(TOOLS)}")
    return TOOLS[name]
