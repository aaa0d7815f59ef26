"""A model's files, from its folder or from the Hugging Face hub. The hub's errors end here."""

import sys
from collections.abc import Callable
from pathlib import Path

from daypack.errors import DaypackError, InputError, UnavailableError
from daypack.models.names import ModelName, parse_name, unknown_model
from daypack.models.tokenizer import Encoding, open_tokenizer

_CONNECT_SECONDS = 3
# The hub's client fails to connect with a time-out of over 24 days, which people set to mean never.
_LONGEST_SECONDS = 86_400
_FILE = "tokenizer.json"


def fetch(name: ModelName, patterns: list[str], again: bool = False) -> Path:
    """A folder with the model's files that match. What is cached is used without asking the hub, unless `again`."""
    if name.folder:
        return name.folder
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    for setting in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, setting, min(getattr(constants, setting), _LONGEST_SECONDS))

    def snapshot(offline: bool) -> Path:
        folder = hub.snapshot_download(
            name.repository,
            revision=name.revision,
            allow_patterns=patterns,
            local_files_only=offline,
            force_download=again,
        )
        return Path(folder)

    cached = None
    try:
        if not again:
            cached = snapshot(offline=True)
            # The client checks a snapshot against this listing. With none, files could be missing unnoticed.
            hub.get_cached_repo_tree(name.repository, revision=name.revision)
            return cached
    except OSError, ValueError, errors.CachedRepoTreeNotFoundError:
        pass
    try:
        # A download retries for a long time, and has no limit on connecting. One request shows whether to start it.
        patience = httpx2.Timeout(constants.HF_HUB_ETAG_TIMEOUT, connect=_CONNECT_SECONDS)
        hub.model_info(name.repository, revision=name.revision, timeout=patience)  # type: ignore[arg-type]
        if not sys.stderr.isatty():
            hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
        return snapshot(offline=False)
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
        if cached and all(any(cached.glob(pattern)) for pattern in patterns if pattern.endswith(".safetensors")):
            return cached
        raise _translated(name, error) from error


def _translated(name: ModelName, error: Exception) -> DaypackError:
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    # A model of our own table does exist, so there a refusal comes from a proxy or a mirror.
    refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404) and not name.known
    if refused or isinstance(error, HFValidationError):
        return unknown_model(name)
    reason = str(error).strip().partition("\n")[0][:120] or type(error).__name__
    if isinstance(error, OSError) and error.errno:
        return UnavailableError(f"cannot download {name} ({reason}): free some space, or set HF_HOME to another folder")
    return UnavailableError(f"cannot download {name} ({reason}): connect once, or name a folder that holds the model")


def load_tokenizer(text: str) -> Callable[[str], Encoding]:
    """From a tokenizer.json, or a model's folder or name."""
    remedy = "use o200k_base, claude, anthropic:MODEL, or a Hugging Face model's name or tokenizer.json"
    try:
        path = Path(text).expanduser()
        return open_tokenizer(path if path.is_file() else fetch(parse_name(text), [_FILE]) / _FILE)
    except UnavailableError:
        raise
    except Exception as error:  # tokenizers raises Exception itself
        raise InputError(f"unknown tokenizer {text!r}: {remedy}") from error
