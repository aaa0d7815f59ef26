"""Labelled questions in, scores out."""
