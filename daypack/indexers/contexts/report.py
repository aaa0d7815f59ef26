"""What a run of the model cost, or would cost."""

from msgspec import Struct


class ContextReport(Struct, kw_only=True):
    model: str
    # Nothing was sent, and the figures are estimates of what a real run would do.
    dry_run: bool = False
    # Chunks whose context the cache had, that got one now, and that were left without one.
    reused: int = 0
    written: int = 0
    failed: int = 0
    # Whole prompts. `cached_tokens` is the part of them that the provider read from its cache.
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    # Why the last failed call failed, and whether that ended the run early.
    error: str = ""
    stopped: bool = False

    def notes(self) -> list[str]:
        if self.dry_run:
            return [
                f"contexts by {self.model} (dry run): {self.written:,} to write and {self.reused:,} to reuse",
                f"about {self.input_tokens:,} tokens in, up to {self.cached_tokens:,} of them from the provider's "
                f"cache, and {self.output_tokens:,} out",
            ]
        lines = [
            f"contexts by {self.model}: {self.written:,} written, {self.reused:,} reused, {self.failed:,} failed",
            f"{self.input_tokens:,} tokens in, {self.cached_tokens:,} of them from the provider's cache, "
            f"and {self.output_tokens:,} out",
        ]
        if self.error:
            lines.append(f"{'stopped early' if self.stopped else 'the last failure'}: {self.error}")
        return lines
