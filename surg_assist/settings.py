"""Every setting, with its bounds. The nodes' parameters and `run --params` both come from here."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, model_validator

from surg_assist.common import Validated

Device = Literal["auto", "cpu", "cuda"]
Fusion = Literal["img", "of", "p-fus", "u-fus", "m-fus"]


class PipelineSettings(Validated):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    device: Device = Field(default="auto", description="auto is cuda where there is a GPU")
    threads: int = Field(default=1, ge=1, le=64, description="CPU threads for the networks")
    frozen_after: float = Field(
        default=5.0, ge=0.5, le=86400, description="Seconds of identical pixels before FROZEN"
    )
    max_pause: float = Field(
        default=600.0, ge=2, le=86400, description="Seconds of pause that start a new epoch"
    )
    compressed: bool = Field(default=False, description="Read image/compressed in place of image")
    input_timeout: float = Field(
        default=1.5, ge=0.2, le=60, description="Seconds without a frame before NO_INPUT"
    )
    autostart: bool = Field(default=True, description="Configure and activate at start-up")


class TipSettings(PipelineSettings):
    tip_model: str = Field(default="", description="A tip bundle; empty for the shipped one")
    fusion: Literal["auto", Fusion] = Field(
        default="auto", description="How the ensembles are fused; auto is the bundle's choice"
    )
    threshold_scale: float = Field(
        default=1.0, ge=0.1, le=5, description="Multiplies the bundle's saliency threshold"
    )
    max_tips: int = Field(default=4, ge=1, le=16, description="The most tips in a frame")
    coast_time: float = Field(
        default=0.2, ge=0, le=2, description="Seconds that an unseen tip is still published"
    )


class AnticipationSettings(PipelineSettings):
    anticipation_model: str = Field(
        default="", description="An anticipation bundle; empty for the shipped one"
    )
    recogniser_model: str = Field(
        default="", description="A recogniser bundle; empty for the shipped one"
    )
    horizon: float = Field(
        default=180.0, ge=10, le=3600, description="Seconds at which times are capped"
    )
    lead_times: list[Annotated[float, Field(gt=0, le=3600)]] = Field(
        default=[10.0, 30.0, 60.0, 120.0],
        min_length=1,
        max_length=32,
        description="Seconds for which p_within is given",
    )
    operation_id: str = Field(default="", description="A new value starts a new operation")
    trigger_lead_time: float = Field(
        default=60.0, ge=1, le=3600, description="Triggers follow the chance of use within this"
    )
    trigger_open: float = Field(default=0.2, ge=0.01, le=1, description="The chance for PREPARE")
    trigger_close: float = Field(
        default=0.1, ge=0, le=1, description="Below this chance a PREPARE has faded"
    )
    trigger_expiry: float = Field(
        default=120.0, ge=1, le=3600, description="Seconds after which a PREPARE expires"
    )
    trigger_release: float = Field(
        default=30.0, ge=1, le=3600, description="Seconds of absence before RELEASED"
    )

    @model_validator(mode="after")
    def _consistent(self) -> "AnticipationSettings":
        if self.trigger_close > self.trigger_open:
            raise ValueError("trigger_close must not be above trigger_open")
        if len(set(self.lead_times)) < len(self.lead_times):
            raise ValueError("lead_times holds a value twice")
        return self


class PlayerSettings(Validated):
    input: str = Field(
        default="simulator", description="A video, a bag, a folder of images, or simulator"
    )
    fps: float = Field(default=25.0, ge=0.01, le=1000, description="The rate of a folder of images")
    topic: str = Field(default="", description="A bag's image topic, where it has several")
    loop: bool = Field(default=False, description="Start again at the end; stamps keep rising")
    compressed: bool = Field(default=False, description="Publish JPEG on image/compressed")
    frame_id: str = Field(default="camera_optical_frame", description="For the images' headers")
    wait_for_subscribers: int = Field(
        default=0, ge=0, le=100, description="Start once this many subscribers listen"
    )


NAMES = frozenset(
    name
    for kind in (TipSettings, AnticipationSettings, PlayerSettings)
    for name in kind.model_fields
)
