"""A git URL as a source: a shallow clone under Daypack's home, brought up to date when it is opened."""

import logging
import os
import re
import shutil
import subprocess
from pathlib import Path

import xxhash

from daypack import limits
from daypack.disk import locked
from daypack.errors import InputError, NotFoundError, UnavailableError
from daypack.indexers.sources.folder import Folder
from daypack.indexers.sources.source import Policy

_PROTOCOLS = ("https", "http", "ssh", "git", "file")
_REF = re.compile(r"\w[\w./+@-]*")
# With a copy at hand, a host that does not answer must not hold up a command for long.
_UPDATE_SECONDS = 20
# Set by git for its hooks; they would point our commands at the user's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def open_remote(url: str, ref: str | None, policy: Policy, home: Path) -> Folder:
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
    key = f"{public}#{ref}"
    clone = home / "clones" / f"{name}-{xxhash.xxh3_64_hexdigest(key.encode(errors='replace'))}"
    try:
        clone.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(Path(f"{clone}.lock"), f"cloning {public}"):
            _update(clone, public, credentials, ref)
    except OSError as error:
        raise UnavailableError(f"cannot clone {public}: {error}; check that git and DAYPACK_HOME are usable") from None
    folder = Folder(clone.resolve(), policy, home)
    folder.name, folder.key = name, key
    return folder


def _split_credentials(url: str) -> tuple[str, str]:
    """Over HTTP the user name is often the token itself; over SSH it is needed, and no secret."""
    if re.match(r"\w+://[^/@:\[]*:(?![0-9]*/)[^/@]*/.*@", url):
        raise InputError("the URL's password seems to hold a slash; write that as %2F")
    if found := re.fullmatch(r"(https?://)([^/]*)@(.*)", url, re.DOTALL | re.IGNORECASE):
        return found[1].lower() + found[3], found[2]
    return re.sub(r"^(\w+://[^/:@]*):[^/]*@", r"\1@", url), ""


def _update(clone: Path, url: str, credentials: str, ref: str) -> None:
    # Present only while the clone is whole. One that was interrupted is made anew.
    whole = clone / ".git" / "daypack-whole"
    had_copy = whole.exists()
    if not had_copy:
        shutil.rmtree(clone, ignore_errors=True)
        clone.mkdir()
    for stale in (clone / ".git").glob("*.lock"):
        stale.unlink()
    try:
        if not had_copy:
            _git(clone, url, "init", "--quiet", "--template=")
        fetch = ("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref)
        _git(clone, url, *fetch, credentials=credentials, seconds=_UPDATE_SECONDS if had_copy else limits.CLONE_SECONDS)
    except (UnavailableError, NotFoundError) as error:
        if not had_copy:
            shutil.rmtree(clone, ignore_errors=True)
            raise
        logging.getLogger("daypack").warning("using the copy fetched earlier: %s", error)
        return
    whole.unlink(missing_ok=True)
    _git(clone, url, "reset", "--quiet", "--hard", "FETCH_HEAD", "--")
    whole.touch()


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
