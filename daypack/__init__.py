"""Daypack: the few passages a language model needs, inside a token budget."""
