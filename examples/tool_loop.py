"""Let Claude explore a folder with Daypack's six tools. Needs `pip install anthropic` and ANTHROPIC_API_KEY.

python examples/tool_loop.py MODEL FOLDER "How are retries configured?"
"""

import sys

import anthropic

from daypack import Corpus
from daypack.api.schemas import anthropic_tools, run_call

MOST_TURNS = 20

model, folder, question = sys.argv[1:]
client = anthropic.Anthropic()
messages = [{"role": "user", "content": question}]

with Corpus.open(folder, tokenizer="claude") as corpus:
    for _ in range(MOST_TURNS):
        answer = client.messages.create(model=model, max_tokens=4096, tools=anthropic_tools(), messages=messages)
        calls = [block for block in answer.content if block.type == "tool_use"]
        if not calls:
            print("".join(block.text for block in answer.content if block.type == "text"))
            break
        messages.append({"role": "assistant", "content": answer.content})
        messages.append({"role": "user", "content": [run_call(corpus, call) for call in calls]})
    else:
        sys.exit(f"no answer after {MOST_TURNS} turns")
