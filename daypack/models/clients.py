"""The official SDKs' clients (the `llm` extra), set up for one endpoint. The SDKs' errors end here."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from daypack.errors import InputError, UnavailableError
from daypack.models.providers import PROVIDERS, Endpoint

# The SDKs retry time-outs, 429 and 5xx with a growing pause, and honour Retry-After.
_RETRIES = 3
_CONNECT_SECONDS = 5


def open_client(endpoint: Endpoint, seconds: float) -> Any:
    """Anthropic's client for Anthropic, and OpenAI's for all the rest. `seconds` bounds one attempt."""
    sdk = _sdk(endpoint)
    provider = PROVIDERS[endpoint.provider]
    key = _key(endpoint)
    # A server of one's own often has no key, though the SDKs insist on one.
    if not key and provider.needs_key and endpoint.url == provider.url:
        raise InputError(f"{endpoint} needs a key: set {endpoint.provider.upper()}_API_KEY")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{endpoint.provider.upper()}_API_KEY holds characters that no key has: copy it again")
    if not endpoint.url.startswith(("http://", "https://")):
        raise InputError(f"{endpoint.provider.upper()}_BASE_URL must start with http:// or https://")
    options = {
        "api_key": key or "none",
        "base_url": endpoint.url,
        "max_retries": _RETRIES,
        "timeout": sdk.Timeout(seconds, connect=_CONNECT_SECONDS),
        # A redirect would carry the text, and Anthropic's key header, to a host that nobody named.
        "http_client": sdk.DefaultHttpxClient(follow_redirects=False),
    }
    if endpoint.provider == "anthropic":
        return sdk.Anthropic(**options, open_telemetry=False)
    if endpoint.provider == "openai":
        return sdk.OpenAI(**options)
    # The SDK adds these from OPENAI_* variables, whichever server it talks to.
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    theirs = [name for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name.lower() != "authorization"]
    headers = {**dict.fromkeys(theirs, sdk.Omit()), "Authorization": f"Bearer {options['api_key']}"}
    return sdk.OpenAI(**options, default_headers=headers)


@contextmanager
def provider_errors(endpoint: Endpoint) -> Iterator[None]:
    """InputError where asking again would not help, UnavailableError where it might. Read the answer inside too."""
    sdk, prefix = _sdk(endpoint), endpoint.provider.upper()
    try:
        yield
    except sdk.APIStatusError as error:
        status, key = error.status_code, _key(endpoint)
        said = " ".join((error.message.replace(key, "[key]") if key else error.message).split())[:300]
        if status in (408, 409, 429) or status >= 500:
            raise UnavailableError(f"{endpoint} is failing or busy ({said}): try again later") from None
        if status in (401, 403):
            raise InputError(f"{endpoint} refused the key ({said}): check {prefix}_API_KEY") from None
        if status == 404 or status < 400:
            raise InputError(f"{endpoint} was not found ({said}): check the name and {prefix}_BASE_URL") from None
        raise InputError(f"{endpoint} refused the request ({said}): check the model and its limits") from None
    except sdk.APIConnectionError as error:
        raise UnavailableError(
            f"{endpoint} did not answer ({error}): check the network and {prefix}_BASE_URL"
        ) from None
    except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The SDKs do not validate answers, so one of the wrong shape fails only where it is read.
        raise UnavailableError(f"{endpoint} gave an answer of the wrong shape: check {prefix}_BASE_URL") from error


def _key(endpoint: Endpoint) -> str:
    return os.environ.get(f"{endpoint.provider.upper()}_API_KEY", "").strip()


def _sdk(endpoint: Endpoint) -> Any:
    package = "anthropic" if endpoint.provider == "anthropic" else "openai"
    try:
        return importlib.import_module(package)
    except ImportError:
        raise InputError(f"{endpoint} needs the {package} package: install Daypack with its `llm` extra") from None
