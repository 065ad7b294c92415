"""Simulated and composited pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Image
from surg_assist.simulation.designs import Setting
from surg_assist.simulation.scene import Rendering, Scene
from surg_assist.simulation.stereo_scene import StereoScene, StereoScope
from surg_assist_training.general import synthetic
from surg_assist_training.general.pictures import UNKNOWN, LabelledPicture
from surg_assist_training.refined.altering import grafted, insulated
from surg_assist_training.refined.real import NOTHING_TIPLESS
from surg_assist_training.refined.recipe import MadeKind

_MISLEADING_SHARE = 0.75
_TOOL_COUNTS = [0.08, 0.38, 0.46, 0.08]
_FOCAL_LENGTHS = (0.7, 1.3)
_THINNEST_NAMED = 0.8
_BARE_STEEL = ("grasper", "scissors", "clipper")
_SECONDS = 100
_UP_THE_SHAFT = 0.02
"""Metres."""
_SETTINGS: dict[MadeKind, Setting] = {"robotic": "robotic", "eye": "eye", "retina": "retina"}


@dataclass(frozen=True)
class Studio:
    """Makes pictures from the simulator and from real material."""

    tools: list[str]
    patches: Sequence[Image]
    backdrops: Sequence[LabelledPicture] = ()
    """Real pictures in which every tool has a mask and a tip."""
    cutouts: Mapping[str, Sequence[LabelledPicture]] = field(default_factory=dict)
    """Real tools by their names, which are drawn equally often."""

    def _labelled(self, rendering: Rendering) -> LabelledPicture:
        """A tool that is none of a cholecystectomy's has the last class, which has no name."""
        classes = {name: index for index, name in enumerate(self.tools)} | {"": len(self.tools)}
        jaws = [np.full((3, 2), np.nan) if one is None else one for one in rendering.jaws]
        return LabelledPicture(
            rendering.image,
            rendering.tips,
            synthetic.shafts_of(rendering),
            np.array([classes.get(design.name, UNKNOWN) for design in rendering.designs]),
            cv2.convertScaleAbs(np.minimum(1.6 * rendering.mask, 1), alpha=255),
            jaws=np.reshape(jaws, (-1, 3, 2)),
            jawed=np.array([one is not None for one in rendering.jaws], float),
            tipless=NOTHING_TIPLESS,
        )

    def _simulated(self, rng: Generator, kind: MadeKind, instruments: int) -> LabelledPicture:
        scene = Scene(
            rng,
            synthetic.SIZES[rng.integers(len(synthetic.SIZES))],
            instruments,
            self.patches if rng.random() < 0.9 else (),
            dry_lab=kind == "dry_lab",
            microscope=kind in ("microscope", "eye", "retina"),
            meeting=rng.random() < synthetic.MEETING_SHARE,
            misleading=rng.random() < _MISLEADING_SHARE,
            setting="microsurgery" if kind == "microscope" else _SETTINGS.get(kind),
        )
        return self._labelled(scene.render(0.0))

    def _solid(self, rng: Generator) -> LabelledPicture:
        """Tools in perspective, as the depth's simulator draws them."""
        scene = StereoScene(rng, StereoScope(focal=rng.uniform(*_FOCAL_LENGTHS)), roaming=True)
        time = rng.uniform(0, _SECONDS)
        places = scene.tips(time)
        tips = scene.cameras[0].pixels(places)
        shafts = scene.cameras[0].pixels(places + _UP_THE_SHAFT * scene.axes(time)) - tips
        return LabelledPicture(
            scene.render(time),
            tips,
            shafts / np.linalg.norm(shafts, axis=1, keepdims=True),
            mask=cv2.convertScaleAbs(scene.mask(time), alpha=255),
            jawed=np.ones(len(tips)),
            tipless=NOTHING_TIPLESS,
        )

    def _backdrop(self, rng: Generator) -> LabelledPicture:
        return self.backdrops[int(rng.integers(len(self.backdrops)))]

    def _added(self, rng: Generator) -> LabelledPicture:
        """A simulated instrument on a real frame, so that the two kinds can't be told apart."""
        base = self._backdrop(rng)
        settings: list[Setting] = ["robotic", "robotic", "mixed", "microsurgery"]
        setting = settings[rng.integers(len(settings))]
        size = (base.image.shape[1], base.image.shape[0])
        scene = Scene(rng, size, 1, backdrop=base.image, setting=setting)
        return synthetic.overlaid(base, self._labelled(scene.render(0.0)))

    def _cutout(self, rng: Generator, among: Sequence[str]) -> LabelledPicture:
        group = self.cutouts[rng.choice([name for name in among if name in self.cutouts])]
        return group[int(rng.integers(len(group)))]

    def _moved(self, rng: Generator) -> LabelledPicture:
        """Real instruments, often thinned past naming, in another kind of scene."""
        kinds: list[MadeKind] = ["eye", "retina", "microscope", "dry_lab", "endoscope"]
        picture = self._simulated(rng, kinds[rng.integers(len(kinds))], 0)
        for _ in range(rng.integers(1, 3) if self.cutouts else 0):
            nameless = replace(self._cutout(rng, self.tools), tools=None, jawed=None)
            picture = synthetic.pasted(rng, picture, nameless, thinnest=0.25)
        return picture

    def _pasted(self, rng: Generator) -> LabelledPicture:
        """A real tool in another operation, so that its name can't be read from the scene."""
        base = self._backdrop(rng)
        if not self.cutouts:
            return base
        return synthetic.pasted(rng, base, self._cutout(rng, self.tools), _THINNEST_NAMED)

    def _insulated(self, rng: Generator) -> LabelledPicture:
        base = self._backdrop(rng)
        if "grasper" not in self.cutouts or "bipolar" not in self.tools:
            return base
        tool = insulated(rng, self._cutout(rng, ["grasper"]), self.tools.index("bipolar"))
        return synthetic.pasted(rng, base, tool, _THINNEST_NAMED)

    def _grafted(self, rng: Generator) -> LabelledPicture:
        base = self._backdrop(rng)
        if self.cutouts.keys().isdisjoint(_BARE_STEEL):
            return base
        arm, hand = (self._cutout(rng, _BARE_STEEL) for _ in range(2))
        tool = grafted(rng, arm, hand, len(self.tools))
        return synthetic.pasted(rng, base, tool, _THINNEST_NAMED)

    def make(self, rng: Generator, kind: MadeKind) -> LabelledPicture:
        makers = {
            "solid": self._solid,
            "added": self._added,
            "moved": self._moved,
            "pasted": self._pasted,
            "insulated": self._insulated,
            "grafted": self._grafted,
        }
        if kind in makers:
            picture = makers[kind](rng)
        else:
            picture = self._simulated(rng, kind, int(rng.choice(4, p=_TOOL_COUNTS)))
        return replace(picture, image=synthetic.recorded(rng, picture.image))
