"""Every limit on input, in one place. docs/limits.md repeats them for users."""

KB = 1024
MB = 1024 * KB

FILE_BYTES = 64 * MB
FILES = 1_000_000
# A source of JSON Lines is held in memory.
JSONL_BYTES = 1024 * MB
PATH_CHARS = 4_096
# A zip-based document (DOCX, EPUB...) may unpack to this much, in this many members.
ARCHIVE_BYTES = 512 * MB
ARCHIVE_MEMBERS = 20_000
# Levels of JSON, YAML or metadata.
NESTING = 100
# One file's reader and chunker together.
PARSE_SECONDS = 120
CLONE_SECONDS = 1_800

# A change to one of these changes what is indexed, so raise store.FORMAT_VERSION with it.
# Larger code is generated, and its syntax tree would take up to a hundred times its size.
PARSED_CODE_BYTES = 2_000_000
# Larger prose is a dump or a word list. Its long paragraphs are cut at lines and stops, which is far cheaper.
SENTENCE_CUT_BYTES = 2_000_000
# Metadata is stored and returned with every chunk of its file, so it is bounded, both as written and as expanded.
FRONT_MATTER_CHARS = 64 * KB
# Each alias can double the size of what it names.
YAML_ALIASES = 12
# Of one cell. A training log or a dumped array would otherwise outweigh the notebook's own words.
NOTEBOOK_OUTPUT_CHARS = 4_000
# Of one workbook. Past this its cells are read without their number formats, which is far cheaper.
FORMATTED_CELLS = 200_000
IMAGE_PIXELS = 80_000_000

QUERY_CHARS = 20_000
# A longer query, such as a pasted page, is searched by its first and last terms.
QUERY_TERMS = 200
PATTERN_CHARS = 10_000
GLOBS = 200
# Of all the globs in one list together. Braces can make a thousand of each.
EXPANDED_GLOB_CHARS = 50_000
K = 1_000
BUDGET = 2_000_000
INLINE_TOKENS = 200_000
PASSAGES = 10_000
# Claude Code's cap on one tool result, in Claude's own counting.
MCP_TOKENS = 25_000
# The text that one grep reads from Qdrant, where there is no copy of the source.
STORED_SCAN_BYTES = 8 * MB
# Of one file in Qdrant: every replica holds every record in memory.
STORED_METADATA_BYTES = 1 * MB

# The body of one tool call, and of one upload or model request.
CALL_BYTES = 4 * MB
REQUEST_BYTES = 128 * MB
BATCH_DOCUMENTS = 1_000
QUEUED_REQUESTS = 64
# Fewer than a server runs and queues, so that one key cannot shut the others out.
REQUESTS_A_KEY = 48
# The bodies of all requests under way, together.
BODY_BYTES = 512 * MB
CORPORA = 200
# Each set of corpora that is spanned has an index of its own, and callers could ask for every subset.
SPANS = 32
UPLOAD_PATH_CHARS = 1_024
UPLOAD_METADATA_BYTES = 64 * KB

NOTE_BYTES = 1 * MB
MEMORY_BYTES = 64 * MB
NOTE_PATH_CHARS = 512
# Calls at once to the model that writes chunk contexts.
CONTEXT_CALLS = 64

# How long a writer waits for another process's batch.
LOCK_SECONDS = 120
# How long a server waits for words and structure before it answers from what it has.
FIRST_LAYER_SECONDS = 20
# How long a server embeds in the background unasked. `daypack index` has no such bound.
BACKGROUND_SECONDS = 900
