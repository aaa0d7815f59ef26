"""Limits on what the callers of one server may store and have under way."""

from daypack.limits import MB

CORPORA = 200
PATH_CHARS = 1_024
METADATA_BYTES = 64 * 1024
# Fewer than a server runs and queues, so that one key cannot shut the others out.
REQUESTS_A_KEY = 48
# The bodies of all requests under way, together.
BODY_BYTES = 512 * MB
