"""The body as its cache has it, with the fingers and other details that the collision body leaves out."""

from functools import lru_cache

import numpy as np

from farm.checks.delivered import RenderedSkin
from farm.frame import Frame
from farm.sim.body import BodyMotion
from rigs.character.visible_skin import VisibleSkin


def rendered_skin(motion: BodyMotion, ignore: tuple[str, ...], kept: int) -> RenderedSkin | None:
    """None if the collision body is all of it, or if the job has culled parts, which cloth may then go through.

    The points of the last `kept` samples are remembered.
    """
    bodies = [each.body for each in motion.members]
    is_union = any(body.is_union for body in bodies)
    settings = (dict(actor.mesh.options).get("collision") for actor in motion.stage.actors)
    if not is_union and (any(each and each.cull for each in settings) or all(body.is_whole for body in bodies)):
        return None
    solid = VisibleSkin(motion.body, motion.members, motion.body.in_regions(ignore))

    @lru_cache(kept)
    def points_on(frame: Frame) -> np.ndarray:
        return solid.points_in(frame.pose, frame.body)

    return RenderedSkin(solid, points_on, is_union)
