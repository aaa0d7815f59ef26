"""Embedders, rerankers, token counters and LLM clients."""
