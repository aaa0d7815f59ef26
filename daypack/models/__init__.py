"""Embedders, rerankers, token counters and LLM clients."""

import os

# Both libraries read these when they are imported, and every import of them passes through this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
