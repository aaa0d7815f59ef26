"""A whole model request: measure it, lay it out for the cache, clear, compact, remember, and load tools on demand."""

from daypack.window.archive import Archive
from daypack.window.catalogue import Catalogue
from daypack.window.facts import model_facts
from daypack.window.layout import gemini_cache, with_gemini_cache
from daypack.window.measuring import cache_usage, measure
from daypack.window.memory import Memory
from daypack.window.misses import diff
from daypack.window.policy import Policy, server_settings
from daypack.window.skills import Skills
from daypack.window.trimming import trim
from daypack.window.window import Window

__all__ = [
    "Archive",
    "Catalogue",
    "Memory",
    "Policy",
    "Skills",
    "Window",
    "cache_usage",
    "diff",
    "gemini_cache",
    "measure",
    "model_facts",
    "server_settings",
    "trim",
    "with_gemini_cache",
]
