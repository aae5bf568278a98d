"""Views of a file's contents, in rows. Each row has one scale, and a line at the floor."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from farm.cli.inspection.contents import View
from farm.preview.colours import BACKDROP, HAIRS, INK, SKIN
from farm.preview.rasteriser import Camera, MeshLayer, StrandLayer
from solver.geometry.rotations import UP, from_vector

WIDTH, HEIGHT, SUPERSAMPLING = 240, 320, 2
FLOOR = (80, 88, 102)
BONE = (200, 30, 40)
MOST_DOTS = 20_000


def picture_of(rows: Sequence[Sequence[View]]) -> Image.Image:
    sheet = Image.new("RGB", (WIDTH * max(map(len, rows)), HEIGHT * len(rows)), BACKDROP)
    for row, views in enumerate(rows):
        shown = [np.nan_to_num(_framed(view)) for view in views]
        low, high = min(points[:, 1].min() for points in shown), max(points[:, 1].max() for points in shown)
        across = max(np.linalg.norm(np.ptp(points[:, [0, 2]], axis=0)) for points in shown)
        metres = 1.15 * max(high - low, across * HEIGHT / WIDTH, 1e-9)
        for column, (view, points) in enumerate(zip(views, shown, strict=True)):
            centre = (points.min(axis=0) + points.max(axis=0)) / 2 * (1 - UP) + (low + high) / 2 * UP
            sheet.paste(
                _drawn(view, Camera(centre, from_vector(view.turn * UP).T, metres)), (column * WIDTH, row * HEIGHT)
            )
            ImageDraw.Draw(sheet).text((column * WIDTH + 8, row * HEIGHT + 6), view.label, INK)
    return sheet


def _framed(view: View) -> np.ndarray:
    if view.strands is not None:
        return view.strands.reshape(-1, 3)
    return view.points if view.triangles is None else view.points[np.unique(view.triangles)]


def _drawn(view: View, camera: Camera) -> Image.Image:
    shape = SUPERSAMPLING * HEIGHT, SUPERSAMPLING * WIDTH
    image, scale = np.full((*shape, 4), (*BACKDROP, 255), np.uint8), shape[0] / camera.metres
    if 0 <= (floor := shape[0] / 2 + camera.centre[1] * scale) < shape[0]:
        image[int(floor) : int(floor) + SUPERSAMPLING, :, :3] = FLOOR
    depth = np.full(shape, -np.inf, np.float32)
    if view.strands is not None:
        ends = np.arange(count := 2 * len(view.strands)).reshape(-1, 2)
        StrandLayer(ends, count, np.array(HAIRS[0]), 2 / scale).draw(view.strands.reshape(-1, 3), camera, image, depth)
    if view.triangles is not None and len(view.triangles):
        MeshLayer(view.triangles, len(view.points), np.array(SKIN)).draw(view.points, camera, image, depth)
    picture = Image.fromarray(image[..., :3])
    pen = ImageDraw.Draw(picture)

    def pixels(points: np.ndarray) -> np.ndarray:
        return (np.nan_to_num(points) - camera.centre) @ camera.axes[:2].T * [scale, -scale] + np.divide(
            picture.size, 2
        )

    if view.triangles is None:
        for place in pixels(view.points[:: 1 + len(view.points) // MOST_DOTS]):
            pen.circle(tuple(place), SUPERSAMPLING, SKIN)
    if view.skeleton:
        places = pixels(view.skeleton.joints)
        for place, parent in zip(places, view.skeleton.parents, strict=True):
            pen.line([*place, *(place if parent < 0 else places[parent])], BONE, SUPERSAMPLING)
            pen.circle(tuple(place), 1.5 * SUPERSAMPLING, BONE)
    return picture.reduce(SUPERSAMPLING)
