"""Tool search: how often the right tool is among five, and how many definition tokens that saves.

    python -m benchmarks.window_tools [--effort fast]

The catalogue is invented and the requests are model-labelled: one a tool, worded as a user would ask.
"""

import argparse
import csv
import json
import statistics
from pathlib import Path

from daypack.models.tokens import load_counter
from daypack.window import Catalogue

LABELS = Path(__file__).with_suffix(".tsv")


def definition(row):
    arguments = dict(argument.split(": ") for argument in row["arguments"].split("; "))
    properties = {name: {"type": "string", "description": text} for name, text in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments)[:1]}
    return {"name": row["name"], "description": row["description"], "input_schema": schema}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", nargs="+", default=["fast", "balanced", "auto"])
    args = parser.parse_args()
    with LABELS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    tools = [definition(row) for row in rows]

    def tokens(definitions):
        return load_counter("o200k_base").count(json.dumps(definitions, separators=(",", ":")))

    print(f"{len(tools)} tools, {tokens(tools):,} tokens of definitions, {len(rows)} model-labelled requests.\n")
    print("| Effort | Right tool first | Among five | Definition tokens | Fewer |\n|---|---|---|---|---|")
    for effort in args.effort:
        catalogue = Catalogue(tools, effort=effort)
        always = [tool for tool in catalogue.tools("anthropic") if not tool.get("defer_loading")]
        found = {row["name"]: catalogue.search(row["request"]) for row in rows}
        first, among = (
            statistics.mean(name in [tool["name"] for tool in five[:k]] for name, five in found.items()) for k in (1, 5)
        )
        loaded = statistics.mean(tokens(always + five) for five in found.values())
        print(f"| {effort} | {first:.1%} | {among:.1%} | {loaded:,.0f} | {1 - loaded / tokens(tools):.1%} |")


if __name__ == "__main__":
    main()
