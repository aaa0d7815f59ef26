"""The uploaded corpora in DAYPACK_HOME: their names, and every index that holds a copy of their text."""

import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import field
from msgspec.structs import replace

from daypack import limits
from daypack.corpus import Corpus
from daypack.disk import exists, sync_folder
from daypack.errors import InputError, LimitError, NotFoundError, UnavailableError
from daypack.indexers import erasing
from daypack.indexers.contexts.cache import ContextCache
from daypack.indexers.readers import is_extracted
from daypack.indexers.readers.cache import forget
from daypack.indexers.sources.uploads import Uploads
from daypack.service.arguments import check_name
from daypack.service.records import RecordFile, Versioned
from daypack.settings import Settings
from daypack.store.records import Store
from daypack.tools.context import Context


class _Names(Versioned, frozen=True, kw_only=True):
    # Name to folder. A corpus made again under an old name gets a new folder, and so a new index.
    corpora: dict[str, str] = field(default_factory=dict)
    # Folder to name, until all of it is erased.
    deleted: dict[str, str] = field(default_factory=dict)
    # The index of each set of corpora that any replica has spanned, to the folders of its uploaded members.
    spans: dict[str, list[str]] = field(default_factory=dict)


class Library:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._root = settings, settings.home / "uploads"
        self._file = RecordFile(self._root / "corpora.json", _Names)

    def _names(self) -> _Names:
        # Read again, since the first corpus may have been made and filled meanwhile.
        if (names := self._file.read()) is None and any(self._root.glob("*/*.doc")) and not self._file.read():
            remedy = "restore it, or move `uploads` away to start afresh"
            raise UnavailableError(f"DAYPACK_HOME has uploads, but no uploads/corpora.json to name them; {remedy}")
        return names or _Names()

    def folders(self) -> Mapping[str, str]:
        return self._names().corpora

    def open(self, name: str, folder: str) -> Corpus:
        source = Uploads(self._root / folder, name, lambda: self.folders().get(name) == folder)
        corpus = Corpus(source, self.settings)
        erasing.make_erasable(corpus.context().store, corpus.source.stamp)
        return corpus

    def create(self, name: str) -> bool:
        """False where it was there already."""
        check_name(name, "corpus")
        with self._file.editing() as names:
            if name in self.folders():
                return False
            if len(names.corpora) >= limits.CORPORA:
                raise LimitError(f"the server holds at most {limits.CORPORA} uploaded corpora; delete one")
            folder = secrets.token_hex(8)
            (self._root / folder).mkdir(mode=0o700)
            with Uploads(self._root / folder, name).changing(()):
                self._file.write(replace(names, corpora={**names.corpora, name: folder}))
        return True

    def check_there(self, source: Uploads) -> None:
        """A writer asks this under the source's `hold`, so that nothing lands in a deleted or a lost corpus."""
        source.check_folder()
        if self.folders().get(source.name) != source.folder.name:
            raise NotFoundError(f"the corpus {source.name!r} has been deleted; create it again")

    def note_span(self, joined: Corpus, members: list[Corpus]) -> None:
        """Call this before the joined corpus is indexed."""
        folders = [member.source.folder for member in members if isinstance(member.source, Uploads)]

        def stamp(path: str) -> str | None:
            # It is deleted with any one of its members. No later deletion would find what is written after that.
            return joined.source.stamp(path) if all(map(exists, folders)) else None

        index = erasing.make_erasable(joined.context().store, stamp) if folders else None
        if index and index not in self._names().spans:
            with self._file.editing() as names:
                self._file.write(replace(names, spans={**names.spans, index: [folder.name for folder in folders]}))

    def spans(self, source: Uploads) -> list[str]:
        """The other indexes that hold this corpus's documents, each under `NAME/PATH`."""
        return [index for index, folders in self._names().spans.items() if source.folder.name in folders]

    @contextmanager
    def forgetting(
        self, source: Uploads, context: Context, paths: Collection[str], kept: Set[str] = frozenset()
    ) -> Iterator[None]:
        """Under `hold`, around a block that deletes or replaces these documents: clear the caches of what they are now.

        Their keys are read first, since any indexer may drop a document as soon as its original has changed. `kept`
        has the hashes and embedded texts of the new versions.
        """
        headers = filter(None, map(source.header, filter(is_extracted, paths)))
        hashes = {header.sha256 for header in headers} - kept
        texts = self._embedded_texts(source, context, paths) - kept if paths else set()

        def clear() -> None:
            for key in hashes:
                forget(key, self.settings.home)
            if texts:
                erasing.forget_vectors(texts, self.settings)

        # Before, so that a crash loses no key; and after, for what was being extracted or embedded meanwhile.
        clear()
        yield
        clear()

    def _embedded_texts(self, source: Uploads, context: Context, paths: Collection[str]) -> set[str]:
        """What any index has had embedded for these documents."""

        def held(store: Store, prefix: str) -> set[str]:
            known = store.catalog().by_path
            return set(erasing.embedded_texts(store, (known.get(prefix + path) for path in paths)))

        texts: set[str] = set()
        # What Qdrant holds for another embedder or format cannot be read, and must not stop a deletion.
        with suppress(InputError):
            texts = context.indexer.rebuilding(lambda: held(context.store, ""))
        for index in self.spans(source):
            with erasing.opened(self.settings, index) as store:
                texts |= held(store, f"{source.name}/")
        return texts

    def erase(self, source: Uploads, context: Context, deleted: Collection[str] = ()) -> None:
        """Call this under `hold`. It clears every index of whatever the source no longer has."""
        kept = source.listing().stamps
        context.indexer.rebuilding(lambda: erasing.erase(context.store, self.settings, "", kept, deleted))
        for index in self.spans(source):
            with erasing.opened(self.settings, index) as store:
                erasing.erase(store, self.settings, f"{source.name}/", kept, deleted)

    def unlist(self, name: str) -> None:
        """From now on no caller finds it. `finish_deleting` erases it."""
        with self._file.editing() as names:
            kept = dict(names.corpora)
            if folder := kept.pop(name, None):
                self._file.write(replace(names, corpora=kept, deleted={**names.deleted, folder: name}))

    def is_deleting(self, name: str) -> bool:
        return name in self._names().deleted.values()

    def finish_deleting(self, name: str) -> None:
        for folder in [folder for folder, own in self._names().deleted.items() if own == name]:
            source = Uploads(self._root / folder, name)
            with source.hold():
                if folder in self._names().deleted:
                    self._delete(source)
            source.folder.with_suffix(".lock").unlink(missing_ok=True)

    def _delete(self, source: Uploads) -> None:
        spans, folder = self.spans(source), source.folder.name
        ContextCache(self.settings.home, source.key).forget_all()
        paths = source.listing().stamps
        with self.open(source.name, folder) as corpus, self.forgetting(source, corpus.context(), paths):
            _remove(source.folder)
            erasing.drop(corpus.context().store, self.settings)
            for index in spans:
                with erasing.opened(self.settings, index) as store:
                    erasing.drop(store, self.settings)
        with self._file.editing() as names:
            left = {index: folders for index, folders in names.spans.items() if index not in spans}
            deleted = {other: name for other, name in names.deleted.items() if other != folder}
            self._file.write(replace(names, deleted=deleted, spans=left))

    def mend(self, source: Uploads, context: Context) -> None:
        """Clear up after a writer that was killed."""
        with source.hold():
            if source.interrupted:
                with source.changing(()):
                    self.erase(source, context)

    def recover(self) -> None:
        """Finish whatever a killed server had begun to delete. One corpus's failure does not hold up the others."""
        with ExitStack() as tasks:
            for name in self._names().deleted.values():
                tasks.callback(self.finish_deleting, name)
            for name, folder in self.folders().items():
                if Uploads(self._root / folder, name).interrupted:
                    tasks.callback(self._open_and_mend, name, folder)

    def _open_and_mend(self, name: str, folder: str) -> None:
        with self.open(name, folder) as corpus:
            self.mend(Uploads(self._root / folder, name), corpus.context())


def _remove(folder: Path) -> None:
    if exists(folder):
        # First, so that every reader looks at the folder again.
        (folder / "change").unlink(missing_ok=True)
        shutil.rmtree(folder)
        sync_folder(folder.parent)
