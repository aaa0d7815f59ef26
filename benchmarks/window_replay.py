"""A scripted 100-turn agent run, replayed through a simulation of Anthropic's documented cache rules.

    python -m benchmarks.window_replay path/to/repository

The tool calls and their results are real; the model, the summariser and the cache are simulated. Counts are
deterministic, in the `claude` estimate. `--time` instead times `fit` on a 200,000-token request that grows by a turn.
"""

import argparse
import hashlib
import json
import random
import statistics
import tempfile
import time
from functools import cache

from daypack import Corpus
from daypack.api.schemas import anthropic_tools, run_call
from daypack.models.tokens import load_counter
from daypack.text.kinds import kind_of
from daypack.window import Window, measure

MODEL = "claude-opus-5-5"
# Anthropic's rules and prices: 5-minute entries, written at breakpoints and found up to 20 blocks back.
MINIMUM, LOOKBACK, LIFETIME, WRITE_PRICE, READ_PRICE = 512, 20, 300, 1.25, 0.1
SECONDS_A_TURN = 15
POLICIES = {
    "defaults (trigger 100,000)": {},
    "trigger 50,000": {"trigger": 50_000},
    "trigger 25,000": {"trigger": 25_000},
    "trigger 25,000, keep 1": {"trigger": 25_000, "keep": 1},
    "trigger 20,000, keep 1, compact at 20,000": {"trigger": 20_000, "keep": 1, "compact_at": 0.02},
}
count = cache(load_counter("claude").count)


class SimulatedCache:
    def __init__(self):
        self.expiry, self.now = {}, 0
        self.input = self.read = self.written = 0

    def send(self, request):
        self.now += SECONDS_A_TURN
        blocks = [*request["tools"], *request["system"], *(b for m in request["messages"] for b in m["content"])]
        digest, size, prefixes, marks = hashlib.sha256(), 0, [], []
        for index, block in enumerate(blocks):
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            digest.update(json.dumps(bare).encode())
            size += sum(count(v if isinstance(v, str) else json.dumps(v)) for v in bare.values())
            prefixes.append((digest.digest(), size))
            marks += [index] * ("cache_control" in block)
        assert len(marks) <= 4
        reachable = [prefixes[index] for mark in marks for index in range(max(0, mark - LOOKBACK + 1), mark + 1)]
        hit, read = max(
            (prefix for prefix in reachable if self.expiry.get(prefix[0], 0) > self.now),
            key=lambda prefix: prefix[1],
            default=(b"", 0),
        )
        # The cautious reading: only the entry that was read is renewed, and only those after it are written.
        written = [prefixes[mark] for mark in marks if prefixes[mark][1] > max(read, MINIMUM - 1)]
        self.expiry |= dict.fromkeys([hit, *(key for key, _ in written)], self.now + LIFETIME)
        self.input += size
        self.read += read
        self.written += written[-1][1] - read if written else 0

    @property
    def cost(self):
        return self.input - self.read - self.written + WRITE_PRICE * self.written + READ_PRICE * self.read


def script(corpus, turns):
    """Each turn's two messages, and what was planted in the results: an id and an error every fifth turn."""
    chance, messages, planted = random.Random(0), [], []
    matches = corpus.grep(r"^\s*(pub |export |public )?(def|class|fn|func|function) \w{6,}", budget=200_000).matches
    definitions = [match for match in matches if kind_of(match.path) == "code"]
    for number in range(turns):
        # Five turns look into one definition, as an agent would.
        if number % 5 == 0:
            found = chance.choice(definitions)
            name = max(found.text.split("(")[0].replace(":", " ").split(), key=len)
        words = name.replace("_", " ").strip()
        tool, arguments = [
            ("search", {"query": words, "effort": "fast"}),
            ("outline", {"path": found.path}),
            ("read", {"path": found.path, "start_line": max(1, found.line - 100)}),
            ("grep", {"pattern": name}),
            ("pack", {"query": f"how is {words} used and tested", "effort": "fast"}),
        ][number % 5]
        call = {"type": "tool_use", "id": f"toolu_{number:03}", "name": tool, "input": arguments}
        result = run_call(corpus, call)
        assert not result.pop("is_error"), result
        if number % 5 == number // 5 % 5:
            planted += [
                f"JOB-{chance.randrange(10**5, 10**6)}",
                f"TimeoutError: shard {chance.getrandbits(32):x} is stuck",
            ]
            result["content"] += f"\nrun as {planted[-2]}\n{planted[-1]}"
        says = {"type": "text", "text": f"Next I will {tool} to see how {name} fits in."}
        messages.append([{"role": "assistant", "content": [says, call]}, {"role": "user", "content": [result]}])
    return messages, planted


def opening():
    task = {"role": "user", "content": [{"type": "text", "text": "Review this repository and list what is fragile."}]}
    system = [{"type": "text", "text": "You are a careful reviewer. Cite paths and lines."}]
    return {"model": MODEL, "max_tokens": 4_000, "system": system, "tools": anthropic_tools(), "messages": [task]}


def with_last_breakpoint(request):
    """The unmanaged run still caches, as Anthropic's automatic breakpoint would."""
    *earlier, last = request["messages"]
    marked = {**last, "content": [{**last["content"][-1], "cache_control": {"type": "ephemeral"}}]}
    return {**request, "messages": [*earlier, marked]}


def replay(turns, fit, simulated):
    request = opening()
    for messages in turns:
        request = {**request, "messages": request["messages"] + messages}
        simulated.send(sent := fit(request))
    return sent


def managed(turns, planted, policy):
    simulated, summaries = SimulatedCache(), []

    def forgetful(prompt, tokens):
        """The worst summariser: whatever survives is Daypack's doing. Its input is paid for in full."""
        simulated.input += count(prompt)
        summaries.append(prompt)
        return '{"goal": "Review the repository."}'

    with tempfile.TemporaryDirectory() as folder:
        last = json.dumps(replay(turns, Window(summariser=forgetful, archive=folder, **policy).fit, simulated))
        with Corpus.open(folder) as archive:
            gone = [clue for clue in planted if clue not in last]
            found = sum(any(clue in hit.text for hit in archive.search(clue, 5, "fast").hits) for clue in gone)
    return simulated, f"{len(summaries)} | {len(planted) - len(gone)} + {found} of {len(planted)}"


def time_fit(turns):
    request, turns = opening(), iter(turns * 20)
    while measure(request).tokens < 200_000:
        request["messages"] += next(turns)
    print("| `fit` on a 200,000-token request that grew by one turn | Median ms | Worst ms |\n|---|---|---|")
    for label, policy in {"nothing to clear": {"trigger": 10**6}, "whole history passed, cleared": {}}.items():
        window, times = Window(**policy), []
        window.fit(request)
        for _ in range(20):
            # By way of JSON, so that no string has been seen before, as on a server.
            grown = json.loads(json.dumps({**request, "messages": request["messages"] + next(turns)}))
            grown["messages"][-1]["content"][0]["content"] += str(len(times))
            start = time.perf_counter()
            window.fit(grown)
            times.append((time.perf_counter() - start) * 1000)
        print(f"| {label} | {statistics.median(times):.1f} | {max(times):.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--time", action="store_true")
    args = parser.parse_args()
    with Corpus.open(args.repository) as corpus:
        turns, planted = script(corpus, args.turns)
    if args.time:
        return time_fit(turns)
    last = replay(turns, with_last_breakpoint, base := SimulatedCache())
    print(f"A simulation of {args.turns} turns. Unmanaged, the last request has {measure(last).tokens:,} tokens.\n")
    print("| Policy | Input tokens | Fewer | Read from cache | Input cost | Summaries | Planted: in window + found |")
    print("|---|---|---|---|---|---|---|")
    rows = {"unmanaged": (base, f"0 | {len(planted)} + 0 of {len(planted)}")}
    rows |= {label: managed(turns, planted, policy) for label, policy in POLICIES.items()}
    for label, (run, rest) in rows.items():
        shares = f"{1 - run.input / base.input:.1%} | {run.read / run.input:.1%} | {run.cost / base.cost:.0%}"
        print(f"| {label} | {run.input:,} | {shares} | {rest} |")
    return None


if __name__ == "__main__":
    main()
