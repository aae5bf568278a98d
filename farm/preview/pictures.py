"""A sim's poster, contact sheet and short film, drawn from its viewer's files. They show and mark where it failed."""

import io
import json
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from farm.preview import ABOUT, FILM, MESHES, POSTER, SHEET, TILE
from farm.preview.colours import BACKDROP, CLOTHS, INK, MARK, PROP, SKIN
from farm.preview.film import encoded_film
from farm.preview.framing import FailurePlace, Framing, middle_of
from farm.preview.props import read_props
from farm.preview.rasteriser import STRAND_WIDTH, Camera, MeshLayer, StrandLayer
from farm.preview.viewer_cache import CHUNK, read_frames, read_meshes
from solver.geometry.rotations import UP, from_vector

POSTER_SIZE, CELL, FILM_SIZE = (400, 300), (240, 320), (216, 288)
TILE_SIZE, MOST_IN_TILE = (300, 340), 96
SUPERSAMPLING = 1.5  # stills are drawn this much larger, and reduced
MOST_COLUMNS, FRAMES_A_COLUMN = 5, 16
MOST_FILM, FRAMES_A_PICTURE = 40, 4  # so that the pictures' cost keeps in step with the sim's
TILE_ROOM = 1.25  # times the extent of the garments at rest
MOST_DOTS = 600  # a larger place can be seen without them
CLOSE = 0.55  # of the garments' extent, in a close view


class _Pose(NamedTuple):
    """One frame of the viewer's cache."""

    meshes: Sequence[np.ndarray]  # the points of each garment, and then of the body
    props: Sequence[tuple[np.ndarray, np.ndarray]]


class Pictures:
    def __init__(self, folder: Path, failure: FailurePlace | None = None) -> None:
        self._folder, self._failure = folder, failure
        self._about = about = json.loads((folder / ABOUT).read_bytes())
        self._frames, self._framing = about["frames"], Framing(**about["framing"])
        self._poster_frame = failure.worst if failure else (self._frames - 1) // 2
        *worn, body = read_meshes(folder / MESHES, about)
        self._borders = np.cumsum([len(mesh.rest) for mesh in worn])
        self._layers: list[MeshLayer | StrandLayer] = []
        for index, (mesh, garment) in enumerate(zip(worn, about["garments"], strict=True)):
            colours = np.tile(garment.get("hair", CLOTHS[index % len(CLOTHS)]), (len(mesh.rest), 1))
            if failure and failure.garment == index:
                colours[failure.vertices] = MARK
            if "hair" in garment:
                width = STRAND_WIDTH * self._framing.scale
                self._layers.append(StrandLayer(mesh.triangles[:, :2].astype(int), len(colours), colours, width))
            else:
                self._layers.append(MeshLayer(mesh.triangles, len(colours), colours))
        self._layers.append(MeshLayer(body.triangles, len(body.rest), np.array(SKIN)))

    def draw(self, name: str) -> bytes:
        """The contents of the file with this name."""
        return {POSTER: self._poster, SHEET: self._sheet, FILM: self._film, TILE: self._tile}[name]()

    def _poster(self) -> bytes:
        ((_, pose),) = self._poses([self._poster_frame])
        camera, failure = self._camera(pose), self._failure
        if not failure:
            return _jpeg(self._picture(pose, camera, POSTER_SIZE))
        marked = pose.meshes[failure.garment][failure.vertices]
        dots = marked if len(marked) <= MOST_DOTS else marked[:0]
        return _jpeg(self._picture(pose, self._close_camera(camera, pose, marked), POSTER_SIZE, dots=dots))

    def _sheet(self) -> bytes:
        last = self._frames - 1
        columns = np.linspace(0, last, min(2 + last // FRAMES_A_COLUMN, MOST_COLUMNS, last + 1)).round().astype(int)
        if self._failure:
            columns[np.abs(columns - self._poster_frame).argmin()] = self._poster_frame
        sheet = Image.new("RGB", (CELL[0] * len(columns), 2 * CELL[1]))
        for column, (frame, pose) in enumerate(self._poses(columns.tolist())):
            for row, turn in enumerate((0.0, np.pi)):
                sheet.paste(self._picture(pose, self._camera(pose, turn), CELL), (column * CELL[0], row * CELL[1]))
            ink = MARK if self._failure and frame == self._poster_frame else INK
            ImageDraw.Draw(sheet).text((column * CELL[0] + 8, 6), str(self._about["first"] + frame), ink)
        return _jpeg(sheet)

    def _film(self) -> bytes:
        length = min(1 + self._frames // FRAMES_A_PICTURE, MOST_FILM)
        if self._failure:  # every frame around it, since jitter or a pop would not show on fewer
            start = max(min(self._failure.first - length // 4, self._frames - length), 0)
            film = range(start, start + length)
        else:
            film = range(0, self._frames, -(-self._frames // length))
        stills = [self._picture(pose, self._camera(pose), FILM_SIZE, 1) for _, pose in self._poses(film)]
        return encoded_film(stills, 1000 * (2 if self._failure else film.step) / self._about["fps"])

    def _tile(self) -> bytes:
        """The whole sim, from a camera that follows the body alone, so that a wedge's variants can be compared."""
        film, metres = range(0, self._frames, -(-self._frames // MOST_IN_TILE)), TILE_ROOM * self._framing.at_rest
        poses = self._poses(film)
        stills = [self._picture(pose, self._camera(pose)._replace(metres=metres), TILE_SIZE) for _, pose in poses]
        return encoded_film(stills, 1000 * film.step / self._about["fps"])

    def _poses(self, frames: Collection[int]) -> Iterator[tuple[int, _Pose]]:
        props_in = lru_cache(1)(lambda chunk: list(read_props(self._folder, chunk)))
        for frame, points in read_frames(self._folder, self._about, frames):
            props = props_in(frame // CHUNK)[frame % CHUNK] if self._about["has_props"] else []
            yield frame, _Pose(np.split(points, self._borders), props)

    def _picture(
        self,
        pose: _Pose,
        camera: Camera,
        size: tuple[int, int],
        scale: float = SUPERSAMPLING,
        dots: np.ndarray | None = None,
    ) -> Image.Image:
        shape = round(scale * size[1]), round(scale * size[0])
        backdrop = np.array([*BACKDROP, 255], np.uint8).view(np.uint32)[0]  # whole pixels fill faster than bytes
        image = np.full(shape, backdrop).view(np.uint8).reshape(*shape, 4)
        depth = np.full(shape, -np.inf, np.float32)
        for layer, mesh in zip(self._layers, pose.meshes, strict=True):
            layer.draw(mesh, camera, image, depth)
        for points, triangles in pose.props:
            MeshLayer(triangles, len(points), np.array(PROP)).draw(points, camera, image, depth)
        picture = Image.frombuffer("RGBX", shape[::-1], image, "raw", "RGBX", 0, 1).convert("RGB")
        if dots is not None:
            _dot(picture, dots, camera)
        return picture if scale == 1 else picture.resize(size, Image.Resampling.BILINEAR)

    def _camera(self, pose: _Pose, turn: float = 0.0) -> Camera:
        """It follows the skin under the garments, and looks from the left of the body as that first stands."""
        framing = self._framing
        axes = np.array(framing.axes) @ from_vector(turn * UP)
        return Camera(middle_of(pose.meshes[-1], framing.skin), axes.T, framing.in_motion)

    def _close_camera(self, whole: Camera, pose: _Pose, marked: np.ndarray) -> Camera:
        """It looks at the marked points from outside the body."""
        body, place = pose.meshes[-1][::16], np.median(marked, axis=0)
        if not np.linalg.norm(place - whole.centre) < whole.metres:  # they have left the body
            return whole
        x, _, z = place - body[np.abs(body[:, 1] - place[1]).argsort()[: 1 + len(body) // 6]].mean(axis=0)
        is_local = np.ptp(marked, axis=0).max() < 0.25 * self._about["size"]
        return Camera(place, from_vector(np.arctan2(x, z) * UP).T, whole.metres * (CLOSE if is_local else 1))


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "jpeg", quality=85)
    return file.getvalue()


def _dot(picture: Image.Image, points: np.ndarray, camera: Camera) -> None:
    """Mark points on top of all else, since a crossing or a poke-through is often under other cloth."""
    seen = (points - camera.centre) @ camera.axes[:2].T * [1, -1]
    pen = ImageDraw.Draw(picture)
    for centre in seen * picture.height / camera.metres + np.divide(picture.size, 2):
        pen.circle(tuple(centre), 1.6, MARK)
