"""What a file holds, going by its name, and what a table's chunks hold, going by its header."""

from daypack.text.documents import Kind

MARKDOWN = frozenset({"md", "markdown", "mdown", "mkd", "mdx", "qmd", "rmd"})
TABLES = frozenset({"csv", "tsv", "psv", "tab"})
_PROSE = MARKDOWN | frozenset(
    "rst rest txt text adoc asciidoc asc org tex texi pod rdoc textile wiki "  # noqa: SIM905
    "html htm xhtml pdf doc docx ppt pptx odt odp rtf epub eml msg mbox srt vtt png jpg jpeg tif tiff".split()
)
_DATA = TABLES | frozenset(
    "xls xlsx xlsm xlsb ods json jsonl ndjson jsonc json5 geojson yaml yml toml ini cfg conf "  # noqa: SIM905
    "properties env xml plist svg lock sum log dat map po".split()
)
_CODE_NAMES = frozenset(
    "makefile gnumakefile dockerfile containerfile rakefile gemfile podfile vagrantfile brewfile jenkinsfile "  # noqa: SIM905
    "justfile kconfig kbuild build workspace configure gradlew cmakelists.txt".split()
)


def extension_of(path: str) -> str:
    """In lower case, without the dot; empty where there is none."""
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def kind_of(path: str) -> Kind:
    """A name without an extension (README, a document's id) is prose; an unknown extension is code."""
    if path.rpartition("/")[2].lower() in _CODE_NAMES:
        return "code"
    extension = extension_of(path)
    if extension in _DATA:
        return "data"
    # "Release 1.2" and "Dr. No" have a dot but no extension.
    if extension in _PROSE or not (extension.isascii() and extension.isalnum()) or extension.isdigit():
        return "prose"
    return "code"


def rows_stand_apart(header: str) -> bool:
    """Whether this table's rows get chunks of their own. Rows that each start with a bar can be told from prose."""
    header = header.lstrip(" \t")
    return bool(header) and (not header.startswith("|") or header.startswith("|==="))
