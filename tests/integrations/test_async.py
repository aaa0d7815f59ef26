import asyncio
import threading

import pytest
from providers import serve_providers

from daypack import AsyncCorpus
from daypack.errors import InputError, NotFoundError

FILES = {
    "refunds.md": "# Refunds\n\nA refund is paid within five days.\n",
    "tea.md": "# Tea\n\nIt is served at four.\n",
}


def test_the_loop_runs_while_a_corpus_opens_and_indexes(make_folder):
    root = make_folder(FILES)

    async def main():
        loop, steps = asyncio.get_running_loop(), set()

        def needs_the_loop(step, *_):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(30)
            steps.add(step)

        class Location:
            def __fspath__(self):
                needs_the_loop("open")
                return str(root)

        async with await AsyncCorpus.open(Location(), progress=needs_the_loop) as corpus:
            found, packed, read = await asyncio.gather(
                corpus.search("refund", effort="fast"), corpus.pack("tea", effort="fast"), corpus.read("tea.md")
            )
            assert found.hits[0].path == "refunds.md" and "at four" in packed.context
            assert read == corpus.corpus.read("tea.md")
            with pytest.raises(NotFoundError):
                await corpus.outline("absent.md")
        assert steps >= {"open", "words"}
        with pytest.raises(InputError, match="closed"):
            await corpus.list()

    asyncio.run(main())


def test_a_cancelled_index_stops_calling_the_provider(make_folder, monkeypatch):
    asked, go_on = threading.Event(), threading.Event()

    def reply(body):
        asked.set()
        go_on.wait(60)
        return "A context."

    async def main():
        async with await AsyncCorpus.open(make_folder(FILES)) as corpus:
            indexing = asyncio.create_task(corpus.index(vectors=False, context="vllm:m"))
            await asyncio.to_thread(asked.wait, 120)
            indexing.cancel()
            await asyncio.wait([indexing])
            go_on.set()

    with serve_providers(monkeypatch, reply=reply) as server:
        asyncio.run(main())
    assert len(server.requests) == 1
