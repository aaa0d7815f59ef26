"""An agent that answers questions about a folder and keeps its window lean.

pip install '.[llm]'
ANTHROPIC_API_KEY=... python examples/agent.py path/to/repo "How are retries configured?"
"""

import argparse
import tempfile

import anthropic

from daypack import Corpus
from daypack.api.schemas import anthropic_tools, run_call
from daypack.window import Archive, Window, trim

SYSTEM = "Answer from the files under source/, citing path and lines. What leaves your context is under archive/."
REPLY_TOKENS = 2_000
MOST_TURNS = 100
EXPLORE = {
    "name": "explore",
    "description": "Hand a question that needs much reading to a sub-agent. It sees only the question, so say it all.",
    "input_schema": {"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]},
}


def ask(client, model, window, corpus, question, *, sub_agent=False):
    request = {
        "model": model,
        "max_tokens": 8_000,
        "system": SYSTEM + (" Reply in under 800 words." if sub_agent else ""),
        "tools": anthropic_tools() + ([] if sub_agent else [EXPLORE]),
        "messages": [{"role": "user", "content": question}],
    }
    for _ in range(MOST_TURNS):
        request = window.fit(request)
        reply = client.messages.create(**request)
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        results = []
        for call in (block for block in reply.content if block.type == "tool_use"):
            if call.name == "explore" and not sub_agent:
                # All that the sub-agent reads stays in its own context. Only its answer comes back.
                answer = ask(client, model, window, corpus, call.input["question"], sub_agent=True)
                answer = trim(answer, REPLY_TOKENS, query=call.input["question"], tokenizer="claude").text
                results.append({"type": "tool_result", "tool_use_id": call.id, "content": answer})
            else:
                results.append(run_call(corpus, call))
        request["messages"] += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    return f"No answer after {MOST_TURNS} turns."


def main(argv=None):
    parser = argparse.ArgumentParser(description="Answer a question about a folder.")
    parser.add_argument("source")
    parser.add_argument("question")
    parser.add_argument("--model", default="claude-sonnet-5-5")
    parser.add_argument("--trigger", type=int, default=100_000, help="clear old results past this many tokens")
    args = parser.parse_args(argv)
    with (
        tempfile.TemporaryDirectory() as folder,
        Corpus.open(args.source) as source,
        Corpus.open(folder) as archive,
        Corpus.join({"source": source, "archive": archive}) as corpus,
    ):
        window = Window(
            summariser=f"anthropic:{args.model}",
            archive=Archive(folder, prefix="archive/"),
            trigger=args.trigger,
            spare=["explore"],
        )
        print(ask(anthropic.Anthropic(), args.model, window, corpus, args.question))


if __name__ == "__main__":
    main()
