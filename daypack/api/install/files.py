"""Reading and replacing someone else's file, with its byte order mark, line ends, permissions and links intact."""

import contextlib
import os
import stat
from pathlib import Path

from msgspec import Struct

from daypack import limits
from daypack.disk import write_atomically
from daypack.errors import InputError, LimitError, RefusedError

_BOM = "\ufeff"


class File(Struct, frozen=True):
    path: Path
    # Without a byte order mark, and with "\n" where the file has "\r\n" throughout. Empty if there is no file.
    text: str = ""
    bom: str = ""
    line_end: str = "\n"
    status: os.stat_result | None = None


def read_file(path: Path, project: Path | None) -> File:
    # A cloned repository chooses its own links, and must not steer a write to the user's other files.
    if project and not Path(os.path.realpath(path)).is_relative_to(project):
        raise RefusedError(f"{path} is a link that leaves the project; replace the link, or use --scope user")
    try:
        status = path.stat()
    except FileNotFoundError:
        return File(path)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a regular file; move it away and run this again")
    if status.st_size > limits.FILE_BYTES:
        raise LimitError(f"{path} is over the limit of {limits.FILE_BYTES // limits.MB} MB a file; edit it by hand")
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, so nothing was changed; save it as UTF-8 and run this again") from None
    bom = _BOM if text.startswith(_BOM) else ""
    line_end = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
    return File(path, text.removeprefix(bom).replace(line_end, "\n"), bom, line_end, status)


def check_writable(file: File) -> None:
    """A rename would replace a read-only file without complaint."""
    if file.status and not (file.status.st_mode & stat.S_IWUSR and os.access(file.path, os.W_OK)):
        raise RefusedError(f"{file.path} is read-only, so nothing was changed; make it writable and run this again")


def write_file(file: File, text: str, new_mode: int) -> None:
    """`new_mode`, less the umask, is for a file that does not exist yet."""
    target, data = file.path.resolve(), (file.bom + text.replace("\n", file.line_end)).encode()
    write_atomically(target, data, 0o600 if file.status else new_mode)
    if file.status:
        if os.name == "posix":
            # Under sudo the file must stay the user's. Without that right, it already is.
            with contextlib.suppress(PermissionError):
                os.chown(target, file.status.st_uid, file.status.st_gid)
        target.chmod(stat.S_IMODE(file.status.st_mode))
