"""A picture of a garment that cannot be worn, from the front, the side and behind, with the wrong part marked."""

import io

import numpy as np
from PIL import Image

from farm.preview.colours import BACKDROP, CLOTHS, MARK, SKIN
from farm.preview.rasteriser import Camera, MeshLayer
from rigs.garment.dressing.misfits import Misfit
from rigs.garment.dressing.outfit import WornMesh
from solver.geometry.rotations import UP, from_vector

SIDE, ROOM = 480, 1.1  # pixels, and times the extent
SKIN_OPACITY = 0.6


def misfit_picture(worn: WornMesh, misfit: Misfit) -> bytes:
    """A PNG file. The cloth shows through the skin, since much of it may be inside."""
    colours = np.tile(CLOTHS[0], (len(worn.points), 1))
    colours[misfit.vertices] = MARK
    cloth = MeshLayer(worn.triangles[worn.garment[worn.triangles[:, 0]] == misfit.garment], len(colours), colours)
    skin = MeshLayer(worn.skin.triangles, len(worn.skin.points), np.array(SKIN))
    both, views = np.vstack([worn.points, worn.skin.points]), []
    centre, extent = (both.min(axis=0) + both.max(axis=0)) / 2, ROOM * float(np.ptp(both, axis=0).max())
    for turn in (0, np.pi / 2, np.pi):
        camera = Camera(centre, from_vector(turn * UP).T, extent)
        image, depth = np.full((SIDE, SIDE, 4), (*BACKDROP, 255), np.uint8), np.full((SIDE, SIDE), -np.inf, np.float32)
        cloth.draw(worn.points, camera, image, depth)
        alone = image.copy()
        skin.draw(worn.skin.points, camera, image, depth)
        views.append((SKIN_OPACITY * image + (1 - SKIN_OPACITY) * alone)[..., :3].astype(np.uint8))
    Image.fromarray(np.hstack(views)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
