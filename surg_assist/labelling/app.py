"""The labelling page's requests."""

from dataclasses import asdict
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.labelling.folder import LabelFolder, OutdatedEdit
from surg_assist.labelling.jobs import Jobs
from surg_assist.labelling.session import MOST_TIPS, Marks
from surg_assist.web.payload import text
from surg_assist.web.server import page_app, read_body

_PAGE = Path(__file__).resolve().parent / "static" / "label.html"


class _Edit(Validated):
    """New marks for a frame, and the revision of it that they were made on."""

    revision: int
    marks: Marks


def label_app(folder: LabelFolder, jobs: Jobs) -> Starlette:
    def frame_number(request: Request) -> int:
        number: int = request.path_params["number"]
        if number >= len(folder.session.frames):
            raise HTTPException(404)
        return number

    async def state(_: Request) -> Response:
        job = asdict(jobs.state)  # First, so that a finished job's result is in the session.
        session = folder.session
        return JSONResponse(
            session.model_dump(mode="json", include={"frames", "adapted"})
            | {
                "folder": text(str(folder.path.resolve())),
                "inputs": [text(Path(one.path).name) for one in session.inputs],
                "most_tips": MOST_TIPS,
                "job": job | {"error": text(job["error"])},
            }
        )

    def picture(request: Request) -> Response:
        path = folder.path / folder.session.frames[frame_number(request)].file
        with blame(f"can't read {path}"):
            return Response(path.read_bytes(), media_type="image/png")

    async def edit(request: Request) -> Response:
        number = frame_number(request)
        wanted = await read_body(request, _Edit)
        try:
            frame = folder.edit(number, wanted.revision, wanted.marks)
        except OutdatedEdit:
            return JSONResponse(folder.session.frames[number].model_dump(mode="json"), 409)
        return JSONResponse(frame.model_dump(mode="json"))

    async def adapt(request: Request) -> Response:
        jobs.start_adapting()
        return await state(request)

    async def pick(request: Request) -> Response:
        jobs.start_picking()
        return await state(request)

    routes = [
        Route("/api/state", state),
        Route("/api/frames/{number:int}/picture", picture),
        Route("/api/frames/{number:int}", edit, methods=["PUT"]),
        Route("/api/adapt", adapt, methods=["POST"]),
        Route("/api/pick", pick, methods=["POST"]),
    ]
    return page_app(_PAGE, routes)
