"""One choice of settings to score, and its spelling on the command line."""

import math
from typing import Any, Literal

import msgspec
from msgspec import Struct

from daypack.errors import InputError
from daypack.retriever.packing import Order
from daypack.retriever.ranking import Effort
from daypack.tools.tool import parse_arguments

_WEIGHT = "weights."


class Variant(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is left as None keeps the corpus's own default."""

    effort: Effort | None = None
    mode: Literal["auto", "retrieve", "inline"] | None = None
    order: Order | None = None
    tokenizer: str | None = None
    embedder: str | None = None
    reranker: str | None = None
    store: str | None = None
    weights: dict[str, float] = {}

    def corpus_options(self) -> dict[str, Any]:
        """The arguments for `Corpus.open`."""
        return {name: value for name in ("embedder", "reranker", "store", "weights") if (value := getattr(self, name))}

    def changed(self, text: str) -> Variant:
        """This variant with the settings in `text`, such as "effort=fast,weights.path=0", laid over it."""
        settings: dict[str, Any] = {**msgspec.structs.asdict(self), "weights": dict(self.weights)}
        for setting in text.split(","):
            name, _, value = (part.strip() for part in setting.partition("="))
            if not value or name == "weights":
                raise InputError(f"{setting!r} is not a setting; write NAME=VALUE, as in effort=fast or weights.path=0")
            if name.startswith(_WEIGHT):
                settings["weights"][name.removeprefix(_WEIGHT)] = finite_number(value, name)
            else:
                settings[name] = value
        return parse_arguments("eval", Variant, settings)


def finite_number(text: str, name: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} is {text!r}; give it a number, such as 0.5")
    return number
