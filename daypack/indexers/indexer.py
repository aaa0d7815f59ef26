"""The three layers of one index, and who waits for them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from daypack import limits
from daypack.errors import DamagedError
from daypack.futures import started
from daypack.indexers.background import Background
from daypack.indexers.contexts.layer import ContextLayer
from daypack.indexers.parsing import Parser
from daypack.indexers.shards import Share, nothing
from daypack.indexers.sources.source import Source
from daypack.indexers.vectors import VectorLayers
from daypack.indexers.words import Progress, WordsLayer
from daypack.models.chosen import Models
from daypack.store.records import LAYERS, Catalog, Store
from daypack.text.hits import Coverage


class Indexer:
    def __init__(self, source: Source, store: Store, parser: Parser, models: Models, progress: Progress) -> None:
        self._store, self.parser = store, parser
        self.contexts = ContextLayer(source, store, parser, models.settings.home, progress)
        self.words = WordsLayer(source, store, parser, self.contexts, progress)
        self.vectors = VectorLayers(store, models, progress)
        self.background = Background()

    def limit(self, share: Share) -> None:
        """Write and delete only these files. The others are another machine's."""
        self.words.share = self.vectors.share = share

    def follow(self, members: Sequence[Indexer] = ()) -> None:
        """Write nothing: other machines keep the store current, or these members do."""
        self.limit(nothing)
        self.words.members = [member.words for member in members]
        self.vectors.members = [member.vectors for member in members]

    def refresh(self, stamps: dict[str, str] | None = None) -> None:
        """Pick up changed files. A server waits only so long, and then answers from what it has."""
        self.words.refresh(limits.FIRST_LAYER_SECONDS if self.background.started else None, stamps)

    def start(self) -> None:
        def work(go_on: Callable[[], bool]) -> None:
            steps: list[Callable[[], None]] = [
                self.words.refresh,
                self.parser.warm_up if self.words.share is not nothing else lambda: None,
                lambda: self.contexts.apply(go_on),
                lambda: started(lambda: self.vectors.fill(go_on), yielding=True).result(),
            ]
            for step in steps:
                # Any look at an index that has been deleted meanwhile would make it again.
                if not self.words.closed:
                    self.rebuilding(step)

        self.background.start(work)

    def rebuilding[Result](self, action: Callable[[], Result]) -> Result:
        """Run `action`. If it meets a damaged index, throw that away and run it once more."""
        with suppress(DamagedError):
            return action()
        self._store.reset()
        return action()

    def coverage(self, catalog: Catalog) -> Coverage:
        words = self.words.coverage()
        # Rounded down, so that only a complete layer says 1.
        shares = (words, *(words * self.vectors.coverage(layer, catalog) for layer in LAYERS))
        return Coverage(*(int(share * 1000) / 1000 for share in shares))

    def close(self) -> None:
        self.words.closed = True
        self.background.stop()
