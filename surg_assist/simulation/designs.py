"""Kinds of instrument, as chains of parts. Lengths and widths are in shaft radii."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.surfaces import cut, lettered, metal, plastic


@dataclass(frozen=True)
class Part:
    skin: Floats
    length: float
    radius: float
    bend: float = 0.0
    """The spread, in radians, of the angle of the joint at its near end."""


@dataclass(frozen=True)
class Design:
    shaft: Floats | None
    links: list[Part]
    """From the shaft outwards."""
    jaw: Part | None
    """Drawn twice, hinged at the last link's end."""
    size: float = 1.0


def _shaft(rng: Generator, steel: Floats, dark_share: float) -> Floats:
    if rng.random() < dark_share:
        skin = plastic(rng, rng.uniform(12, 85) * rng.uniform(0.88, 1.12, 3), 160)
    else:
        skin = metal(rng, steel, 160, int(rng.integers(0, 3)))
    return cut(lettered(rng, skin) if rng.random() < 0.4 else skin, blunt=0.01)


def _jaw(rng: Generator, steel: Floats, length: float, bend: float) -> Part:
    skin = metal(rng, steel * rng.uniform(0.55, 1.2), fittings=int(rng.integers(0, 3)))
    outline = cut(skin, rng.uniform(0.3, 0.95), 0.15, window=rng.random() < 0.3)
    return Part(outline, length, rng.uniform(0.42, 0.78), bend)


def _grasper(rng: Generator, steel: Floats) -> Design:
    """Also stands for scissors, clippers and bipolar forceps."""
    clevis = metal(rng, steel, fittings=int(rng.integers(1, 5)))
    if rng.random() < 0.12:
        clevis = plastic(rng, np.array([210, 140, 95]) * rng.uniform(0.6, 1.1))
    link = Part(cut(clevis, rng.uniform(0.75, 1)), rng.uniform(1.5, 4.5), rng.uniform(0.8, 1))
    return Design(_shaft(rng, steel, 0.6), [link], _jaw(rng, steel, rng.uniform(2.5, 6), 0.08))


def _wristed(rng: Generator, steel: Floats) -> Design:
    def link(length: float, radius: float, bend: float) -> Part:
        skin = metal(rng, steel * rng.uniform(0.75, 1.2), fittings=int(rng.integers(3, 9)))
        return Part(cut(skin, rng.uniform(0.75, 1), 0.25), length, radius, bend)

    links = [
        link(rng.uniform(1.0, 2.4), rng.uniform(0.9, 1), 0),
        link(rng.uniform(1.4, 2.8), rng.uniform(0.7, 0.95), 0.45),
    ]
    return Design(_shaft(rng, steel, 0.92), links, _jaw(rng, steel, rng.uniform(1.8, 4), 0.4), 1.2)


def _hook(rng: Generator, steel: Floats) -> Design:
    ceramic = plastic(rng, rng.uniform(170, 270) * np.array([0.93, 0.98, 1]))
    wire = cut(metal(rng, steel))
    links = [Part(cut(ceramic, 0.3), rng.uniform(2, 4), 0.95), Part(wire, rng.uniform(0.3, 2), 0.2)]
    if rng.random() < 0.5:
        links.append(Part(wire, 0.8, 0.2, 1.2))
    return Design(_shaft(rng, steel, 0.9), links, None)


def _rod(rng: Generator, steel: Floats) -> Design:
    """A sucker, an irrigator or a probe."""
    colour = steel * rng.uniform(1, 1.5)
    end = cut(metal(rng, colour, fittings=int(rng.integers(0, 5))), rng.uniform(0.5, 1), 0.15)
    return Design(_shaft(rng, colour, 0.15), [Part(end, rng.uniform(2, 6), 1)], None, 0.8)


def _tweezers(rng: Generator, steel: Floats) -> Design:
    prong = cut(metal(rng, steel * rng.uniform(0.5, 1.3), 160), 0.08, 0.02)
    return Design(None, [], Part(prong, 0, 1), 0.7)


def random_design(rng: Generator, ambient: Floats, dry_lab: bool = False) -> Design:
    """`ambient` is the tissue's mean colour, which steel reflects."""
    reflected = rng.uniform(0, 0.6)
    tint = 1 - reflected + reflected * ambient / max(float(ambient.mean()), 1)
    steel = rng.uniform(55, 185) * tint * rng.uniform(0.95, 1.05, 3)
    kinds = [_grasper, _wristed, _hook, _rod, _tweezers]
    shares = [0.15, 0.15, 0, 0.05, 0.65] if dry_lab else [0.36, 0.36, 0.1, 0.1, 0.08]
    return kinds[rng.choice(len(kinds), p=shares)](rng, steel)
