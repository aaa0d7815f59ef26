"""What the fuzzers share: their command line, and a way to make a short input long."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import atheris

# The first three bytes of an input for `stretched` that leave it as it is.
AS_IT_IS = bytes(3)


def stretched(data: bytes, most: int) -> str:
    """The text after three bytes, which choose a part of it to repeat. Short inputs alone reach no split."""
    repeats, *ends = data[:3].ljust(3, b"\0")
    text = data[3:].decode(errors="replace")
    low, high = sorted(len(text) * byte // 255 for byte in ends)
    return text[:low] + text[low:high] * (1, 1, 8, most)[repeats % 4] + text[high:]


def scratch_folder() -> Path:
    """It is left behind, since libFuzzer ends the process itself."""
    return Path(tempfile.mkdtemp(prefix="daypack-fuzz-"))


def fuzz(run: Callable[[bytes], None], description: str | None, longest: int, seeds: Iterable[bytes] = ()) -> None:
    saved = "An input that fails, or takes over ten seconds, is saved in the current folder as crash-* or timeout-*."
    parser = argparse.ArgumentParser(description=description, epilog=saved)
    parser.add_argument("seconds", nargs="?", type=int, default=60)
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input instead")
    args = parser.parse_args()
    if args.replay:
        run(args.replay.read_bytes())
        return
    folder = scratch_folder()
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
    options = [f"-max_total_time={args.seconds}", f"-max_len={longest}", "-len_control=0", "-timeout=10"]
    atheris.Setup([sys.argv[0], str(folder), *options], run)
    atheris.Fuzz()
