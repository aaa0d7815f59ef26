"""Choosing the compartment for a parcel."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

# Room for fingers, and so that the parcel does not lean on the door.
CLEARANCE_MM = 10
# Couriers may not lift heavy parcels above the shoulder.
HEAVY_GRAMS = 10_000
HEAVY_MAX_HEIGHT_MM = 1_000
# Within reach from a wheelchair.
ACCESSIBLE_HEIGHTS_MM = range(400, 1_201)


@dataclass(frozen=True)
class Parcel:
    size_mm: tuple[int, int, int]
    grams: int
    needs_accessible: bool = False


@dataclass(frozen=True)
class Compartment:
    number: int
    size_mm: tuple[int, int, int]
    floor_height_mm: int
    openings: int = 0


class StationFullError(Exception):
    """Reported to merchants as BW-4092."""


def fits(parcel: Parcel, compartment: Compartment) -> bool:
    """Whether the parcel goes in, turned whichever way suits."""
    pairs = zip(sorted(parcel.size_mm), sorted(compartment.size_mm), strict=True)
    return all(side + CLEARANCE_MM <= room for side, room in pairs)


def is_reachable(parcel: Parcel, compartment: Compartment) -> bool:
    if parcel.grams > HEAVY_GRAMS and compartment.floor_height_mm > HEAVY_MAX_HEIGHT_MM:
        return False
    return not parcel.needs_accessible or compartment.floor_height_mm in ACCESSIBLE_HEIGHTS_MM


def choose_compartment(parcel: Parcel, free: Iterable[Compartment]) -> Compartment:
    """The smallest suitable compartment. Ties spare the accessible ones, then go to the least worn latch."""
    suitable = [each for each in free if fits(parcel, each) and is_reachable(parcel, each)]
    if not suitable:
        raise StationFullError(f"no free compartment takes {parcel.size_mm} mm")
    return min(
        suitable,
        key=lambda each: (prod(each.size_mm), each.floor_height_mm in ACCESSIBLE_HEIGHTS_MM, each.openings),
    )
