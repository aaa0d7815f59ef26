"""The features other than the six tools, on a small and a large input, through each interface that has them.

python -m benchmarks.features FOLDER [--runs 5]

Inputs are made from FOLDER's Python files. Times are medians of warm calls at `fast`; the command line's include the
start of its process.
"""

import argparse
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

import daypack
from benchmarks.interfaces import COMMAND, environment_for, milliseconds, over_http, run
from daypack import window

QUERY = "how is a request retried after a timeout"
# For a small and a large input: turns of a conversation, and pieces of 4,000 characters anywhere else.
SIZES = (10, 200)
PIECE = 4_000

Action = Callable[[], object] | None


def conversation(results: list[str]) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": QUERY}]
    for turn, result in enumerate(results):
        call = {"type": "tool_use", "id": f"call{turn}", "name": "read", "input": {"path": f"{turn}.py"}}
        answer = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]
    return {"model": "claude-opus-5-5", "max_tokens": 1000, "messages": messages}


def features(
    pieces: list[str], scratch: Path, client: httpx.Client, environment: dict[str, str]
) -> Iterator[tuple[str, Action, Action, Action]]:
    """Each feature's name, and how to run it in the library, over HTTP and on the command line."""
    rounds = itertools.count()

    def saved(name: str, content: object) -> str:
        (scratch / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return str(scratch / name)

    def post(route: str, **body: object) -> Action:
        content = json.dumps(body)
        headers = {"Content-Type": "application/json"}
        return lambda: client.post(route, content=content, headers=headers).raise_for_status()

    def command(*words: str) -> Action:
        return lambda: run([*COMMAND, *words], environment)

    request, earlier, output = conversation(pieces), conversation(pieces[:-1]), "".join(pieces)
    file, fitter = saved("request.json", request), window.Window()
    for name, action in {"measure": window.measure, "fit": fitter.fit}.items():
        routes = post(f"/window/{name}", request=request), command("window", name, file)
        yield f"`window {name}`", lambda action=action: action(request), *routes
    yield (
        "`window diff`",
        lambda: window.diff(earlier, request),
        post("/window/diff", first=earlier, second=request),
        command("window", "diff", saved("earlier.json", earlier), file),
    )
    yield (
        "`window trim`",
        lambda: window.trim(output, query=QUERY),
        post("/window/trim", output=output, query=QUERY),
        command("window", "trim", saved("output.txt", output), "--query", QUERY),
    )
    tools = [{"name": f"tool{n}", "description": text[:400], "input_schema": {}} for n, text in enumerate(pieces)]
    catalogue = window.Catalogue(tools, effort="fast")
    yield (
        "`window tools`",
        lambda: catalogue.search(QUERY),
        post("/window/tools", tools=tools, query=QUERY, effort="fast"),
        command("window", "tools", saved("tools.json", tools), QUERY, "--effort", "fast"),
    )
    memory, note = window.Memory("library"), {"command": "create", "path": "/memories/a.md", "file_text": output}
    yield "A memory note, written", lambda: memory.call(note), post("/window/memory", **note), None

    passages = [{"path": f"{n}.py", "text": text} for n, text in enumerate(pieces)]
    yield "`pack(query, passages)`", lambda: daypack.pack(QUERY, passages, effort="fast"), None, None

    def upload() -> None:
        # Other text each time, since an unchanged document is not indexed again.
        documents = [{**passage, "text": f"# {next(rounds)}\n{passage['text']}"} for passage in passages]
        client.post("/corpora/uploads/documents", json={"documents": documents}).raise_for_status()

    client.put("/corpora/uploads").raise_for_status()
    yield "An upload, until searchable", None, upload, None

    source = saved("documents.jsonl", "\n".join(map(json.dumps, passages)))
    asked = ({"id": p["path"], "query": p["text"][500:560], "relevant": [{"path": p["path"]}]} for p in passages)
    questions = saved("questions.jsonl", "\n".join(json.dumps(line) for line in asked if line["query"].strip()))
    yield "`eval`, a question a piece", None, None, command("eval", questions, "-C", source, "--effort", "fast")
    with daypack.Corpus.open(source) as corpus:
        yield "`status`", corpus.status, post("/status", corpus="uploads"), command("status", "-C", source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    texts = (file.read_text(errors="replace") for file in sorted(args.folder.rglob("*.py")))
    pieces = (text[at : at + PIECE] for text in texts for at in range(0, len(text) - PIECE, PIECE))
    pieces = list(itertools.islice(pieces, max(SIZES)))
    rows: dict[str, list[list[str]]] = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as empty:
            os.environ["DAYPACK_HOME"] = home
            environment = environment_for(home, "fast") | {"DAYPACK_MEMORY": "served"}
            with over_http(empty, environment) as (url, _), httpx.Client(base_url=url, trust_env=False) as client:
                client.timeout = httpx.Timeout(120)
                for name, *actions in features(pieces[:size], Path(home), client, environment):
                    times = [f"{milliseconds(action, args.runs):,.1f}" if action else "" for action in actions]
                    rows.setdefault(name, []).append(times)
    print(f"Median milliseconds, with {' / '.join(map(str, SIZES))} pieces\n")
    print("| | Library | HTTP | Command line |\n|---|--:|--:|--:|")
    for name, sizes in rows.items():
        print(f"| {name} | {' | '.join(' / '.join(filter(None, cell)) for cell in zip(*sizes, strict=True))} |")


if __name__ == "__main__":
    main()
