"""What a sim is made from and into: garments, bodies, animation and caches.

Everything handed out is in metres with Y up. Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rigs.animation import Animation, load_animation
    from rigs.body import Body, Pose, load_body
    from rigs.caches import CacheFrames, CacheWriter, open_cache, read_cache
    from rigs.demo import write_demo_assets
    from rigs.errors import InputError
    from rigs.formats import CACHE_FORMATS
    from rigs.garment import GarmentMesh, load_garment
    from rigs.mesh import SourceMesh, Spline
    from rigs.motion.clip import Clip
    from rigs.motion.preroll import Preroll
    from rigs.motion.skeleton import Skeleton
    from rigs.playback import Playback
    from rigs.recording import PointCache, Recording
    from rigs.space import UNITS, UP_AXES, Space

_HOMES = {
    "CACHE_FORMATS": "formats",
    "UNITS": "space",
    "UP_AXES": "space",
    "Animation": "animation",
    "Body": "body",
    "CacheFrames": "caches",
    "CacheWriter": "caches",
    "Clip": "motion.clip",
    "GarmentMesh": "garment",
    "InputError": "errors",
    "Playback": "playback",
    "PointCache": "recording",
    "Pose": "body",
    "Preroll": "motion.preroll",
    "Recording": "recording",
    "Skeleton": "motion.skeleton",
    "SourceMesh": "mesh",
    "Space": "space",
    "Spline": "mesh",
    "load_animation": "animation",
    "load_body": "body",
    "load_garment": "garment",
    "open_cache": "caches",
    "read_cache": "caches",
    "write_demo_assets": "demo",
}

__all__ = [
    "CACHE_FORMATS",
    "UNITS",
    "UP_AXES",
    "Animation",
    "Body",
    "CacheFrames",
    "CacheWriter",
    "Clip",
    "GarmentMesh",
    "InputError",
    "Playback",
    "PointCache",
    "Pose",
    "Preroll",
    "Recording",
    "Skeleton",
    "SourceMesh",
    "Space",
    "Spline",
    "load_animation",
    "load_body",
    "load_garment",
    "open_cache",
    "read_cache",
    "write_demo_assets",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rigs' has no attribute {name!r}")
    return getattr(import_module(f"rigs.{_HOMES[name]}"), name)
