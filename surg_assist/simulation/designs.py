"""Kinds of instrument, as chains of parts. Lengths and widths are in shaft radii."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.surfaces import cut, lettered, metal, plastic

INSULATION_BLUE = np.array([215, 150, 125])
"""Of a bipolar's jaws, as BGR."""


@dataclass(frozen=True)
class Part:
    """One rigid piece of an instrument."""

    skin: Floats
    length: float
    radius: float
    bend: float = 0.0
    """The spread, in radians, of the angle of the joint at its near end."""


@dataclass(frozen=True)
class Design:
    """The parts of one instrument."""

    shaft: Floats | None
    links: list[Part]
    """From the shaft outwards."""
    jaw: Part | None
    """Drawn twice, hinged at the last link's end."""
    size: float = 1.0
    port: Floats | None = None
    """The skin of a trocar's sleeve around the shaft, if that reaches into the view."""
    radius: float | None = None
    """Of a microsurgical shaft, in the scene's units. Others get a random one."""
    laparoscopic: bool = True
    """False for what is plainly none of the tools of a cholecystectomy."""
    name: str = ""
    """The tool of a cholecystectomy that it is drawn after, if there is one."""


def _shaft(rng: Generator, steel: Floats, dark_share: float) -> Floats:
    if rng.random() < dark_share:
        skin = plastic(rng, rng.uniform(12, 85) * rng.uniform(0.88, 1.12, 3), 160)
    else:
        skin = metal(rng, steel, 160, int(rng.integers(0, 3)))
    return cut(lettered(rng, skin) if rng.random() < 0.4 else skin, blunt=0.01)


def _jaw(rng: Generator, steel: Floats, length: float, bend: float, windows: float = 0.3) -> Part:
    skin = metal(rng, steel * rng.uniform(0.55, 1.2), fittings=int(rng.integers(0, 3)))
    outline = cut(skin, rng.uniform(0.3, 0.95), 0.15, window=rng.random() < windows)
    return Part(outline, length, rng.uniform(0.42, 0.78), bend)


def _grasper(rng: Generator, steel: Floats) -> Design:
    clevis = metal(rng, steel, fittings=int(rng.integers(1, 5)))
    link = Part(cut(clevis, rng.uniform(0.75, 1)), rng.uniform(1.5, 4.5), rng.uniform(0.8, 1))
    jaw = _jaw(rng, steel, rng.uniform(2.5, 7.5), 0.08, 0.55)
    sleeve = cut(plastic(rng, np.full(3, rng.uniform(40, 160))), 1, 0.02)
    shaft = _shaft(rng, steel, 0.6)
    return Design(shaft, [link], jaw, port=sleeve if rng.random() < 0.2 else None, name="grasper")


def _bipolar(rng: Generator, steel: Floats) -> Design:
    """Slim jaws, insulated at the root."""
    skin = metal(rng, steel * rng.uniform(0.4, 1))
    insulated = int(rng.integers(18, 34))
    colour = INSULATION_BLUE * rng.uniform(0.6, 1.1) * rng.uniform(0.85, 1.15, 3)
    skin[:, :insulated] = plastic(rng, colour, insulated)
    jaw = Part(cut(skin, rng.uniform(0.4, 0.9)), rng.uniform(4, 8), rng.uniform(0.3, 0.55), 0.03)
    link = Part(cut(metal(rng, steel, fittings=5), 1, 0.05), rng.uniform(2, 5), 1)
    return Design(_shaft(rng, steel, 0.2), [link], jaw, name="bipolar")


def _wristed(rng: Generator, steel: Floats) -> Design:
    def link(length: float, radius: float, bend: float) -> Part:
        skin = metal(rng, steel * rng.uniform(0.75, 1.2), fittings=int(rng.integers(3, 9)))
        return Part(cut(skin, rng.uniform(0.75, 1), 0.25), length, radius, bend)

    links = [
        link(rng.uniform(1.0, 2.4), rng.uniform(0.9, 1), 0),
        link(rng.uniform(1.4, 2.8), rng.uniform(0.7, 0.95), 0.45),
    ]
    shaft = _shaft(rng, steel, 0.92)
    return Design(shaft, links, _jaw(rng, steel, rng.uniform(1.8, 4), 0.4), 1.2, laparoscopic=False)


def _hook(rng: Generator, steel: Floats) -> Design:
    ceramic = plastic(rng, rng.uniform(170, 270) * np.array([0.93, 0.98, 1]))
    wire = cut(metal(rng, steel))
    links = [Part(cut(ceramic, 0.25), rng.uniform(1.5, 5), 0.95)]
    if rng.random() < 0.6:
        links.append(Part(wire, rng.uniform(0.3, 0.9), 0.12, 1.0))
    return Design(_shaft(rng, steel, 0.9), links, None, name="hook")


def _rod(rng: Generator, steel: Floats) -> Design:
    """A sucker, an irrigator or a probe."""
    colour = steel * rng.uniform(1, 1.5)
    end = cut(metal(rng, colour, fittings=int(rng.integers(0, 5))), rng.uniform(0.5, 1), 0.15)
    shaft = _shaft(rng, colour, 0.15)
    return Design(shaft, [Part(end, rng.uniform(2, 6), 1)], None, 0.8, name="irrigator")


def _tweezers(rng: Generator, steel: Floats) -> Design:
    polished = metal(rng, steel * rng.uniform(0.25, 1.5), 160, polish=rng.uniform(1, 2.2))
    prong = cut(polished, rng.uniform(0.05, 0.25), 0.02)
    return Design(None, [], Part(prong, 0, 1), rng.uniform(0.4, 0.8), laparoscopic=False)


def _polished(rng: Generator, steel: Floats, length: int = 48) -> Floats:
    return metal(rng, steel * rng.uniform(0.3, 1.4), length, polish=rng.uniform(0.8, 2))


def _needle(rng: Generator, steel: Floats) -> Design:
    """A cannula, a spatula or a chopper: a wire, often bent."""
    skin = _polished(rng, steel, 160)
    links = [Part(cut(skin, rng.uniform(0.6, 1), 0.02), rng.uniform(10, 40), 1, 0.35)]
    if rng.random() < 0.3:
        links.append(Part(cut(skin), rng.uniform(2, 5), 0.8, 0.9))
    hub = cut(plastic(rng, rng.uniform(60, 240, 3)), 0.7, 0.02) if rng.random() < 0.3 else None
    radius = rng.uniform(1.2, 3.8)
    return Design(cut(skin, blunt=0.01), links, None, port=hub, radius=radius, laparoscopic=False)


def _handpiece(rng: Generator, steel: Floats) -> Design:
    """For phacoemulsification or aspiration: a steel tube in a coloured, translucent sleeve."""
    colours = [(200, 130, 60), (190, 110, 150), (70, 140, 220), (190, 190, 190), (120, 170, 90)]
    colour = np.array(colours[rng.integers(len(colours))]) * rng.uniform(0.5, 1.15)
    tube = _polished(rng, steel, 160)
    skin = plastic(rng, colour, 160)
    core = rng.uniform(0.1, 0.7)
    skin[7:17] = (1 - core) * skin[7:17] + core * tube[7:17]
    links = [
        Part(cut(skin, 0.75, 0.1), rng.uniform(4, 10), 1),
        Part(cut(tube, rng.uniform(0.5, 1), 0.2), rng.uniform(0.6, 2.5), 0.55, 0.15),
    ]
    return Design(cut(skin, blunt=0.01), links, None, radius=rng.uniform(4, 10), laparoscopic=False)


def _knife(rng: Generator, steel: Floats) -> Design:
    skin = _polished(rng, steel)
    blade = Part(cut(skin, 1, 0.01), rng.uniform(1.5, 5), rng.uniform(1.1, 2.2), 0.2)
    point = Part(cut(skin, 0.03, 0.02), rng.uniform(3, 6), blade.radius)
    shaft = cut(_polished(rng, steel, 160), blunt=0.01)
    return Design(shaft, [blade, point], None, radius=rng.uniform(3, 7), laparoscopic=False)


def _micro_forceps(rng: Generator, steel: Floats) -> Design:
    skin = _polished(rng, steel, 160)
    jaw = Part(cut(skin, rng.uniform(0.25, 0.7), 0.03), rng.uniform(6, 18), 0.55, 0.2)
    return Design(cut(skin, blunt=0.01), [], jaw, radius=rng.uniform(2, 6), laparoscopic=False)


def _fine_tweezers(rng: Generator, steel: Floats) -> Design:
    """Two thin prongs, as for tearing a lens's capsule."""
    prong = cut(_polished(rng, steel, 160), rng.uniform(0.15, 0.5), 0.02)
    return Design(None, [], Part(prong, 0, 1), radius=rng.uniform(2.5, 6), laparoscopic=False)


Setting = Literal["mixed", "laparoscopy", "dry lab", "eye", "microsurgery", "retina", "robotic"]
_KINDS = [_grasper, _wristed, _hook, _rod, _tweezers, _bipolar]
_KINDS += [_needle, _handpiece, _knife, _micro_forceps, _fine_tweezers]
_SHARES: dict[Setting, list[float]] = {
    "mixed": [0.37, 0.32, 0.08, 0.09, 0.08, 0.06],
    "laparoscopy": [0.3, 0.14, 0.42, 0.08, 0.03, 0.03],
    "dry lab": [0.12, 0.12, 0, 0.06, 0.7, 0],
    "eye": [0, 0, 0, 0.02, 0.04, 0, 0.35, 0.25, 0.07, 0.09, 0.18],
    "microsurgery": [0.05, 0.03, 0, 0.15, 0.4, 0.02, 0.18, 0, 0.04, 0.13],
    "retina": [0, 0, 0, 0.15, 0, 0, 0.35, 0, 0, 0.5],
    "robotic": [0, 1],
}


def random_design(rng: Generator, ambient: Floats, setting: Setting) -> Design:
    """`ambient` is the tissue's mean colour, which steel reflects."""
    reflected = rng.uniform(0, 0.6)
    tint = 1 - reflected + reflected * ambient / max(float(ambient.mean()), 1)
    steel = rng.uniform(35, 185) * tint * rng.uniform(0.95, 1.05, 3)
    return _KINDS[rng.choice(len(_SHARES[setting]), p=_SHARES[setting])](rng, steel)
