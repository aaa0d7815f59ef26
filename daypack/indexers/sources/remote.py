"""A git URL as a source: a shallow clone under Daypack's home, brought up to date when it is opened or re-indexed."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from daypack import limits
from daypack.disk import locked
from daypack.errors import InputError, NotFoundError, UnavailableError
from daypack.indexers.sources.folder import Folder
from daypack.indexers.sources.source import Listing, Policy
from daypack.text.documents import Raw

# In a clone's `.git` only while the clone is whole: an interrupted one is made anew. Its time is that of the last use.
WHOLE_FILE = "daypack-whole"

_PROTOCOLS = ("https", "http", "ssh", "git", "file")
# Any character that git allows in a name. A leading - would make it an option, and a leading + a refspec.
_REF = re.compile(r"(?![-+])[^\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]+")
# With a copy at hand, a host that does not answer must not hold up a command for long.
_UPDATE_SECONDS = 20
# Set by git for its hooks; they would point our commands at the user's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def open_remote(url: str, ref: str | None, policy: Policy, home: Path) -> Clone:
    """The ref is a branch, a tag or a whole commit id. It may also follow the URL, after `#`."""
    public, credentials = _split_credentials(url)
    public, _, fragment = public.partition("#")
    ref = ref or fragment or "HEAD"
    scheme, separator, _ = public.partition("://")
    if (separator and scheme not in _PROTOCOLS) or re.search(r"^-|(://|@)-|[\x00-\x1f?]", public):
        raise InputError(f"{public.partition('?')[0]!r} is not a git URL; use https://, ssh://, git:// or file://")
    if not _REF.fullmatch(ref):
        raise InputError(f"{ref!r} is not a ref; give a branch, a tag or a whole commit id")
    name = re.sub(r"[^\w.-]", "_", re.split("[/:]", public.rstrip("/").removesuffix(".git").rstrip("/"))[-1])[:64]
    return Clone(name, public, credentials, ref, policy, home)


class Clone(Folder):
    def __init__(self, name: str, url: str, credentials: str, ref: str, policy: Policy, home: Path) -> None:
        key = f"{url}#{ref}"
        self._url, self._credentials, self._ref = url, credentials, ref
        self._root = (home / "clones" / f"{name}-{xxhash.xxh3_64_hexdigest(key.encode(errors='replace'))}").resolve()
        self._whole = self._root / ".git" / WHOLE_FILE
        with self._held():
            try:
                self._fetch(_UPDATE_SECONDS if self._whole.exists() else limits.CLONE_SECONDS)
            except (UnavailableError, NotFoundError) as error:
                if not self._whole.exists():
                    raise
                logging.getLogger("daypack").warning("using the copy fetched earlier: %s", error)
        super().__init__(self._root, policy, home)
        self.name, self.key = name, key

    def listing(self) -> Listing:
        self._use()
        return super().listing()

    def raw(self, path: str) -> Raw:
        self._use()
        return super().raw(path)

    def _use(self) -> None:
        if not self._whole.exists():
            # It was pruned, unless another process is just updating it.
            with self._held():
                if not self._whole.exists():
                    self._fetch()
        with suppress(OSError):
            os.utime(self._whole)

    def update(self) -> None:
        """Fetch the ref again. A failure is raised, and leaves the earlier copy."""
        with self._held():
            self._fetch()

    @contextmanager
    def _held(self) -> Iterator[None]:
        try:
            self._root.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with locked(Path(f"{self._root}.lock"), f"cloning {self._url}"):
                yield
        except OSError as error:
            remedy = "check that git and DAYPACK_HOME are usable"
            raise UnavailableError(f"cannot clone {self._url}: {error}; {remedy}") from None

    def _fetch(self, seconds: int = limits.CLONE_SECONDS) -> None:
        clone, url, had_copy = self._root, self._url, self._whole.exists()
        if not had_copy:
            shutil.rmtree(clone, ignore_errors=True)
            clone.mkdir()
        for stale in (clone / ".git").glob("*.lock"):
            stale.unlink()
        try:
            if not had_copy:
                _git(clone, url, "init", "--quiet", "--template=")
            fetch = ("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, self._ref)
            _git(clone, url, *fetch, credentials=self._credentials, seconds=seconds)
        except UnavailableError, NotFoundError:
            if not had_copy:
                shutil.rmtree(clone, ignore_errors=True)
            raise
        self._whole.unlink(missing_ok=True)
        _git(clone, url, "reset", "--quiet", "--hard", "FETCH_HEAD", "--")
        self._whole.touch()


def _split_credentials(url: str) -> tuple[str, str]:
    """Over HTTP the user name is often the token itself; over SSH it is needed, and no secret."""
    if re.match(r"\w+://[^/@:\[]*:(?![0-9]*/)[^/@]*/.*@", url):
        raise InputError("the URL's password seems to hold a slash; write that as %2F")
    if found := re.fullmatch(r"(https?://)([^/]*)@(.*)", url, re.DOTALL | re.IGNORECASE):
        return found[1].lower() + found[3], found[2]
    return re.sub(r"^(\w+://[^/:@]*):[^/]*@", r"\1@", url), ""


def _git(clone: Path, url: str, *arguments: str, credentials: str = "", seconds: int = limits.CLONE_SECONDS) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": ":".join(_PROTOCOLS),
        # The repository's own .lfsconfig could name any endpoint.
        "GIT_LFS_SKIP_SMUDGE": "1",
        "LC_ALL": "C",
    }
    settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.autoDetach=false"]
    if credentials:
        from urllib.parse import unquote

        # Through the environment, so that they are in no command line and no file, and no helper stores them.
        user, _, password = credentials.partition(":")
        environment |= {"DAYPACK_GIT_USER": unquote(user), "DAYPACK_GIT_PASSWORD": unquote(password)}
        answer = r'!f() { printf "username=%s\npassword=%s\n" "$DAYPACK_GIT_USER" "$DAYPACK_GIT_PASSWORD"; }; f'
        settings += ["-c", "credential.helper=", "-c", f"credential.{'/'.join(url.split('/')[:3])}.helper={answer}"]
    try:
        done = subprocess.run(
            ["git", *settings, f"--git-dir={clone / '.git'}", f"--work-tree={clone}", *arguments],
            cwd=clone,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"{url} did not finish in {seconds} s; check the network") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        absent = re.search("couldn't find remote ref|not our ref|not found|does not appear to be", cause)
        raise (NotFoundError if absent else UnavailableError)(
            f"cannot fetch {url}: {cause}; check the URL, the ref and your access"
        )
