"""Built models, one folder each under `home/models`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from daypack.disk import locked, remove_drafts, unusable
from daypack.errors import DaypackError, InputError
from daypack.models.inference.encoder import Encoder, open_encoder
from daypack.models.names import BY_TORCH, ModelName, Role, parse_name


def load_local[Other](
    written: str, role: Role, models: Path, with_torch: Callable[[ModelName], Other]
) -> Encoder | Other:
    """A built-in graph, built if it is absent or damaged. `with_torch` takes `st:NAME` and any other kind of model."""
    name = parse_name(written.removeprefix(BY_TORCH))
    folder = models / f"{role}-{name.key}"
    built_in = None if written.startswith(BY_TORCH) else open_encoder(folder) or _prepare(name, role, folder)
    return built_in or with_torch(name)


def _prepare(name: ModelName, role: Role, folder: Path, download_again: bool = False) -> Encoder | None:
    from daypack.models.hub import fetch
    from daypack.models.inference.build import build
    from daypack.models.inference.checkpoint import SETTINGS, WEIGHTS, read_checkpoint

    try:
        if not read_checkpoint(fetch(name, SETTINGS, again=download_again), role):
            return None
        source = fetch(name, [*SETTINGS, WEIGHTS], again=download_again)
        model = read_checkpoint(source, role)
        if not model or not (source / WEIGHTS).is_file():
            return None
        with _sole_builder(name, folder):
            # Another process may have built it while this one waited.
            if encoder := open_encoder(folder):
                return encoder
            build(name, model, folder)
            return open_encoder(folder)
    except DaypackError:
        raise
    except Exception as error:  # tokenizers, safetensors and onnxruntime share no narrower class
        if name.folder or download_again:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the files of {name} cannot be read ({reason}): get a fresh copy of the model") from error
        return _prepare(name, role, folder, download_again=True)


@contextmanager
def _sole_builder(name: ModelName, folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / "lock", f"preparing {name}"):
            remove_drafts(folder)
            yield
    except OSError as error:
        raise unusable("the folder of built models", error.strerror) from error
