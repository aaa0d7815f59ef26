"""Taking the offers with the most value per token until the room is used."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from daypack.retriever.packing import block
from daypack.retriever.packing.units import BYTES_A_TOKEN, Unit
from daypack.retriever.packing.values import Offer

# Offers are put in order on these guesses. Only those that come up for taking are counted.
_MARK_TOKENS = 7
_SOURCE_TOKENS = 12
# This many offers in a row that do not fit mean that the room is used.
_MISSES = 24
# What is small enough for the last few tokens is seldom worth them: it needs this share of what did not fit.
_FILLER = 0.2
# Fewer tokens than this of a definition are a scrap.
_SMALLEST_PART = 100
# With more room, reading without a break matters more than a saved token, so a break is priced at this share of the
# budget, up to about two sentences.
_BREAK_SHARE, _DEAREST_BREAK = 1 / 70, 60.0
# An offer worth less than this share of the best is noise. A budget larger than the usual one asks for more of it.
_NOISE, _USUAL_BUDGET = 0.003, 4000


class Selection:
    """The units taken so far. Costs here are a close estimate; the caller counts the rendered block."""

    def __init__(self, offers: Sequence[Offer], count: Callable[[str], int], budget: int, *, grouped: bool) -> None:
        """`grouped`: all of a file's passages will share one source tag."""
        self.taken: set[Unit] = set()
        self.spent = 0
        # Something worth taking did not fit.
        self.full = False
        self._count = cache(count)
        self._grouped = grouped
        self._break = min(budget * _BREAK_SHARE, _DEAREST_BREAK)
        self._offers: list[Offer] = []
        self._sizes: list[float] = []
        self._by_end: dict[Unit, list[int]] = defaultdict(list)
        self._by_source: dict[object, list[int]] = defaultdict(list)
        # What a tag has already been paid for: sources, and their sections, headers and lines.
        self._paid: set[object] = set()
        self._steps: list[tuple[int, list[Unit], int, set[object]]] = []
        self._settled: set[int] = set()
        self._missed: list[int] = []
        self._heap: list[tuple[float, int]] = []
        self._add(offers)
        self._floor = -self._heap[0][0] * _NOISE * min(1.0, _USUAL_BUDGET / budget) ** 2 if self._heap else 0.0

    def fill(self, room: float) -> bool:
        """Take what fits in `room` more tokens. Returns whether anything did."""
        missed, self._missed = self._missed, []
        self._settled.difference_update(missed)
        self._offer_again(missed)
        limit, steps, misses, floor = self.spent + room, len(self._steps), 0, self._floor
        while self._heap and misses < _MISSES and -self._heap[0][0] >= floor:
            priority, index = heapq.heappop(self._heap)
            if index in self._settled:
                continue
            self._settled.add(index)
            if not (units := self._with_needs(self._offers[index].units)):
                continue
            cost, tags = self._cost(units)
            if self.spent + cost <= limit:
                self._take(index, units, cost, tags)
                misses = 0
                continue
            misses, self.full = misses + 1, True
            if (parts := self._offers[index].parts) and (limit - self.spent >= _SMALLEST_PART or not self.taken):
                self._add(parts())
            else:
                self._missed.append(index)
                floor = max(floor, -priority * _FILLER)
        return len(self._steps) > steps

    def give_back(self, tokens: float) -> None:
        """Undo the latest steps, at least one, until `tokens` are saved. Their offers come up again only in parts."""
        limit, self.full = self.spent - tokens, True
        while self._steps:
            index, units, cost, tags = self._steps.pop()
            self.taken.difference_update(units)
            self._paid -= tags
            self.spent -= cost
            if parts := self._offers[index].parts:
                self._add(parts())
            if self.spent <= limit:
                break

    def _add(self, offers: Iterable[Offer]) -> None:
        for index, offer in enumerate(offers, len(self._offers)):
            self._offers.append(offer)
            self._sizes.append(sum([unit.size for unit in offer.units]) / BYTES_A_TOKEN)
            for unit in {offer.units[0], offer.units[-1]}:
                self._by_end[unit].append(index)
            self._by_source[self._source(offer.units[0])].append(index)
            heapq.heappush(self._heap, (-self._priority(index), index))

    def _take(self, index: int, units: list[Unit], cost: int, tags: set[object]) -> None:
        self.taken.update(units)
        self._paid |= tags
        self.spent += cost
        self._steps.append((index, units, cost, tags))
        for unit in units:
            for other in (unit.before, unit.after):
                if other and other not in self.taken:
                    self._offer_again(self._by_end.get(other, ()))
        for tag in tags:
            self._offer_again(self._by_source.get(tag, ()))

    def _offer_again(self, indices: Iterable[int]) -> None:
        for index in indices:
            if index not in self._settled:
                heapq.heappush(self._heap, (-self._priority(index), index))

    def _priority(self, index: int) -> float:
        """Value per token, tags counted: starting a passage costs a tag, and closing a gap saves one."""
        offer, size = self._offers[index], self._sizes[index]
        first = offer.units[0]
        starts = 1 - (first.before in self.taken) - (offer.units[-1].after in self.taken)
        tags = starts * (_MARK_TOKENS + self._break)
        if self._source(first) not in self._paid:
            tags += _SOURCE_TOKENS
        return offer.value * size / max(size + tags, size / 8)

    def _with_needs(self, units: Sequence[Unit]) -> list[Unit]:
        """Those of `units` not yet taken, with all that they need. A heading over a copy is no use, so nothing."""
        wanted: dict[Unit, None] = {}
        pending = list(units)
        while pending:
            unit = pending.pop()
            if unit.heading and unit.item.kind != "code" and any(other.original for other in unit.needs):
                return []
            # An `else` is needed where it stands, though another file has the same line.
            if unit not in wanted and unit not in self.taken and (unit.item.kind == "code" or not unit.original):
                wanted[unit] = None
                pending += unit.needs
        return list(wanted)

    def _cost(self, units: list[Unit]) -> tuple[int, set[object]]:
        cost, tags, new = 0, set[object](), set(units)

        def first_time(tag: object) -> bool:
            fresh = tag not in self._paid and tag not in tags
            if fresh:
                tags.add(tag)
            return fresh

        mark = self._count('<at lines="100-110">\n')
        for unit in units:
            # The space after a sentence becomes part of the next one's first token.
            cost += self._count(unit.text.rstrip(" "))
            source = self._source(unit)
            on_a_new_line = first_time((source, unit.line)) or unit.item.kind != "prose"
            if unit.after in self.taken:
                cost -= mark if unit.text.endswith("\n") else self._count(block.GAP.rstrip())
            if unit.before in self.taken or unit.before in new:
                continue
            if first_time(source):
                first_time((source, unit.section))
                cost += self._count(f"{block.opening(unit.item.hit())}\n{block.CLOSE}\n")
            else:
                cost += mark if on_a_new_line else self._count(block.GAP.rstrip())
                if unit.section and first_time((source, unit.section)):
                    cost += self._count(f' section="{unit.section}"')
            if unit.under and first_time((source, "under", unit.under)) and not unit.heading:
                cost += self._count(block.repeated(unit.under))
        return cost, tags

    def _source(self, unit: Unit) -> object:
        return unit.item.path if self._grouped else (unit.item.path, unit.item.position)
