"""Draws each frame of a shot, burns in its name and the frame's number, and stores the MP4."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import cycle, zip_longest

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from farm.frame import Frame
from farm.plan.film_stage import FilmStage
from farm.preview.colours import BACKDROP, CLOTHS, HAIRS, INK
from farm.preview.mp4 import write_mp4
from farm.preview.rasteriser import SupersampledBuffer
from farm.sim.film.camera import FilmCamera, film_camera
from farm.sim.film.cast import FilmedSim
from farm.sim.film.props import PropLayers
from farm.sim.loading import LoadedSim
from farm.sim.storage import commit
from farm.store.records import FilmRecord
from farm.store.result_store import Store, file_name

TEXT_SIZE = 1 / 64  # of the picture's longer side


def make_film(stage: FilmStage, store: Store) -> FilmRecord:
    started, file = time.process_time(), f"{file_name(stage.shot)}.mp4"
    cloths, hairs = cycle(CLOTHS), cycle(HAIRS)
    with store.draft() as draft, ExitStack() as stack:
        sims = [LoadedSim(sim, store, lambda _: None, stack) for sim in stage.sims]
        camera, cast = film_camera(sims, stage.section.width), [FilmedSim(sim, cloths, hairs, stack) for sim in sims]
        write_mp4(draft / file, _pictures(stage, cast, camera), camera.size, stage.sims[0].body.fps)
        keys = [sim.key for sim in stage.sims]
        commit(
            stage,
            store,
            draft,
            record := FilmRecord(cpu_seconds=time.process_time() - started, file=file, sim_keys=keys),
        )
    return record


def _pictures(stage: FilmStage, cast: Sequence[FilmedSim], camera: FilmCamera) -> Iterator[np.ndarray]:
    """A character whose animation ends before the others' holds its last frame."""
    buffer, props, held = SupersampledBuffer(*camera.size, BACKDROP), PropLayers(), dict[FilmedSim, Frame]()
    title = stage.shot + (f"  (without {', '.join(stage.left_out)})" if stage.left_out else "")
    font = ImageFont.load_default(max(TEXT_SIZE * max(camera.size), 8))
    for elapsed, frames in enumerate(zip_longest(*(sim.frames for sim in cast))):
        held |= {sim: frame for sim, frame in zip(cast, frames, strict=True) if frame}
        view = camera.at(elapsed)
        props.draw([(frame.cues.props, sim.to_world(frame)) for sim, frame in held.items()], view, buffer)
        for sim, frame in held.items():
            sim.draw(frame, view, buffer)
        _burn_in(picture := buffer.resolve(), title, str(stage.sims[0].first_frame + elapsed), font)
        yield picture


def _burn_in(picture: np.ndarray, left: str, right: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> None:
    """Write in the bottom corners, with an outline that keeps the text legible over anything."""
    line = round(font.getbbox("0")[3])
    strip = Image.fromarray(rows := picture[-2 * line :]).copy()
    for x, text, anchor in ((line, left, "lm"), (strip.width - line, right, "rm")):
        ImageDraw.Draw(strip).text((x, line), text, INK, font, anchor, stroke_width=1 + line // 16, stroke_fill="black")
    rows[:] = strip
