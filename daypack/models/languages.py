"""Whether a model knows only English. On other text such a model ranks worse than words alone, so it is left out."""

import re
from pathlib import Path

from daypack.models.names import ModelName
from daypack.models.tokenizer import open_tokenizer

_ENGLISH_NAME = re.compile(
    r"english|[-_]en\b|ms-?marco|all-m(inilm|pnet)|nomic-embed-text(?!-v2)|mxbai-embed|e5-(small|base|large)-v2", re.I
)
# Every English vocabulary has these as whole words, and that of another language does not.
_ENGLISH_WORDS = "although government throughout knowledge neighbourhood"


def knows_only_english(name: ModelName, folder: Path) -> bool:
    """By our own table, else the model card's languages, else the vocabulary, else the name."""
    if name.known:
        return name.known.english_only
    if languages := _card_languages(folder / "README.md"):
        return languages <= {"en", "eng", "english", "code"}
    if not (vocabulary := folder / "tokenizer.json").is_file():
        return is_named_english(str(name))
    encode = open_tokenizer(vocabulary)
    # An English vocabulary spells Russian in scraps; a multilingual one has its words.
    return len(encode(_ENGLISH_WORDS).ids) <= 7 and len(encode("правительство государства").ids) > 5


def is_named_english(model: str) -> bool:
    return bool(_ENGLISH_NAME.search(model)) and "multilingual" not in model.lower()


def _card_languages(card: Path) -> set[str]:
    import yaml
    from huggingface_hub import metadata_load

    try:
        languages = (metadata_load(card) or {}).get("language") or []
    except OSError, ValueError, yaml.YAMLError:
        return set()
    return {str(language).lower() for language in (languages if isinstance(languages, list) else [languages])}
