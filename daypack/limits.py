"""Every limit on input, in one place. docs/limits.md repeats them for users."""

MB = 1024 * 1024

FILE_BYTES = 64 * MB
FILES = 1_000_000
# A zip-based document (DOCX, EPUB...) may unpack to this much, in this many members.
ARCHIVE_BYTES = 512 * MB
ARCHIVE_MEMBERS = 20_000
# Levels of JSON, YAML or metadata.
NESTING = 100
# One file's reader and chunker together.
PARSE_SECONDS = 120

QUERY_CHARS = 20_000
PATTERN_CHARS = 10_000
GLOBS = 200
K = 1_000
BUDGET = 2_000_000
INLINE_TOKENS = 200_000
PASSAGES = 10_000
# Claude Code's cap on one tool result, in Claude's own counting.
MCP_TOKENS = 25_000
# The text that one grep reads from Qdrant, where there is no copy of the source.
STORED_SCAN_BYTES = 8 * MB

# The body of one tool call, and of one upload or model request.
CALL_BYTES = 4 * MB
REQUEST_BYTES = 128 * MB
BATCH_DOCUMENTS = 1_000
QUEUED_REQUESTS = 64

NOTE_BYTES = 1 * MB
MEMORY_BYTES = 64 * MB

# How long a writer waits for another process's batch.
LOCK_SECONDS = 120
# How long a server waits for words and structure before it answers from what it has.
FIRST_LAYER_SECONDS = 20
# How long a server embeds in the background unasked. `daypack index` has no such bound.
BACKGROUND_SECONDS = 900
