"""The calls to the model: their order, how many run at once, and what a failure means."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from daypack.errors import DaypackError, InputError
from daypack.indexers.contexts.prompts import SYSTEM, Part, context_in
from daypack.indexers.contexts.report import ContextReport
from daypack.models.llm import LLM, Completion

_ANSWER_TOKENS = 150
# For a model that turns out to reason before it answers.
_REASONING_TOKENS = 2_048
# Each empty or useless answer is paid for, so this many in a row end the run.
_MOST_EMPTY = 20
# What the dry run assumes: the length of an answer, and the shortest prefix that most models cache.
_USUAL_ANSWER_TOKENS = 70
_USUAL_CACHE_MINIMUM = 1_024

# Takes a chunk's position and its context.
Keep = Callable[[int, str], None]


class _Call(NamedTuple):
    part: Part
    keep: Keep
    position: int
    # The part's other chunks. They wait for this call, which writes the provider's cache, and then only read it.
    followers: list[int]


class _Outcome(NamedTuple):
    call: _Call
    completions: list[Completion]
    error: BaseException | None = None
    # The provider fails whatever it is asked.
    fatal: bool = False


def estimate(work: Iterable[tuple[Part, Keep]], report: ContextReport, count: Callable[[str], int]) -> None:
    for part, _ in work:
        calls, shared = len(part.wanted), count(SYSTEM) + count(part.document)
        report.written += calls
        report.input_tokens += calls * shared + sum(count(part.question(position)) for position in part.wanted)
        report.cached_tokens += (calls - 1) * shared if shared >= _USUAL_CACHE_MINIMUM else 0
        report.output_tokens += calls * _USUAL_ANSWER_TOKENS


class Calls:
    def __init__(self, llm: LLM, report: ContextReport, concurrency: int, progress: Callable[[], None]) -> None:
        self._llm, self._report, self._concurrency, self._progress = llm, report, concurrency, progress
        self._ready: deque[_Call] = deque()
        self._max_tokens = _ANSWER_TOKENS
        self._empty = 0
        self._refusal: InputError | None = None

    def run(self, work: Iterable[tuple[Part, Keep]]) -> None:
        """Raises InputError where the provider refuses the key or the model."""
        outcomes: queue.SimpleQueue[_Outcome] = queue.SimpleQueue()
        firsts = (_first(part, keep) for part, keep in work)
        running = 0
        while True:
            # One call alone until the provider has answered, so that a wrong key is tried once.
            while running < (self._concurrency if self._report.written else 1) and not self._report.stopped:
                # A part that has begun goes first: the provider keeps its prefix for only minutes.
                if not (call := self._ready.popleft() if self._ready else next(firsts, None)):
                    break
                # A daemon, so that Ctrl-C does not wait for a slow model.
                threading.Thread(target=lambda call: outcomes.put(self._ask(call)), args=(call,), daemon=True).start()
                running += 1
            if not running:
                break
            self._settle(outcomes.get())
            running -= 1
            self._progress()
        if self._refusal and not self._report.written:
            raise self._refusal

    def _ask(self, call: _Call) -> _Outcome:
        prefix, prompt = call.part.document, call.part.question(call.position)
        if len(call.part.wanted) == 1:
            # Writing to the cache costs extra, and nothing would read it.
            prefix, prompt = "", f"{prefix}\n\n{prompt}"
        completions: list[Completion] = []
        try:
            for limit in dict.fromkeys((self._max_tokens, _REASONING_TOKENS)):
                self._max_tokens = max(self._max_tokens, limit)
                completions.append(self._llm.complete(prompt, system=SYSTEM, cached_prefix=prefix, max_tokens=limit))
                if completions[-1].text.strip() or not completions[-1].cut:
                    break
        except DaypackError as error:
            return self._diagnose(_Outcome(call, completions, error))
        except BaseException as error:
            return _Outcome(call, completions, error)
        return _Outcome(call, completions)

    def _diagnose(self, failed: _Outcome) -> _Outcome:
        """Servers word their errors as they please. A question of a few tokens shows whether the text was at fault."""
        try:
            probe = self._llm.complete("Answer with the word OK.", max_tokens=_ANSWER_TOKENS)
        except BaseException as error:
            return failed._replace(error=error, fatal=True)
        return failed._replace(completions=[*failed.completions, probe])

    def _settle(self, outcome: _Outcome) -> None:
        report, call, error = self._report, outcome.call, outcome.error
        for completion in outcome.completions:
            report.input_tokens += completion.input_tokens
            report.cached_tokens += completion.cached_tokens
            report.output_tokens += completion.output_tokens
        if error is None:
            self._answered(call, context_in(outcome.completions[-1].text))
        elif not isinstance(error, DaypackError):
            raise error
        elif outcome.fatal:
            self._fail(str(error), stop=True)
            self._refusal = error if isinstance(error, InputError) else self._refusal
        elif isinstance(error, InputError) and (smaller := call.part.smaller([call.position, *call.followers])):
            # Most likely it was too long, and a refused request costs nothing.
            self._ready.extend(_first(part, call.keep) for part in smaller)
        else:
            self._fail(str(error))
            if call.followers:
                # The provider's cache is still to be written.
                self._ready.append(call._replace(position=call.followers[0], followers=call.followers[1:]))

    def _answered(self, call: _Call, context: str) -> None:
        self._ready.extend(call._replace(position=position, followers=[]) for position in call.followers)
        self._empty = 0 if context else self._empty + 1
        if context:
            call.keep(call.position, context)
            self._report.written += 1
        else:
            self._fail(f"{self._report.model} gave no usable answer; try another model", self._empty >= _MOST_EMPTY)

    def _fail(self, reason: str, stop: bool = False) -> None:
        self._report.failed += 1
        if not self._report.stopped:
            self._report.error, self._report.stopped = reason, stop


def _first(part: Part, keep: Keep) -> _Call:
    return _Call(part, keep, part.wanted[0], part.wanted[1:])
