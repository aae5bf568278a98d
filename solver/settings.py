"""A sim's constant inputs: fabrics, garments, fibres, and the settings of cloth, hair and body volume."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

OPTIONAL = {"optional": True}  # marks a field that digests of the settings leave out while it has its default


@dataclass(frozen=True, kw_only=True)
class Fabric:
    """A fabric's measured values. They do not depend on the mesh or on the frame rate.

    Each may also be an array, by vertex. One that is None, or NaN at a vertex, takes its stated default.
    """

    density: float  # kg/m²
    warp: float  # N/m, stretch along V
    weft: float  # N/m, stretch along U
    shear: float  # N/m
    bend: float  # N·m
    friction: float  # Coulomb's coefficient, against skin and cloth
    damping: float = 0.001  # s: stress per rate of strain, as a fraction of the stiffness
    drag: float = 1.0  # the drag coefficient of the cloth moving face-on through air; 0 is a vacuum
    shear_damping: float | None = None  # s; default: `damping`
    bend_damping: float | None = None  # s; default: `damping`
    sliding_friction: float | None = None  # against skin, once it slides; default: `friction`
    cloth_friction: float | None = None  # against other cloth; default: `friction`
    offset: float | None = None  # m kept from other garments; default: the settings' `thickness`
    self_offset: float | None = None  # m kept from the same garment; default: the settings' `thickness`
    shape_friction: float = 0.0  # extra bending stiffness about the last shape, in multiples of `bend`
    keep_bends: float = 1.0  # the fraction of the rest shape's dihedral angles that is kept
    rest_angle: float | None = None  # degrees, positive for a ridge; if given, it replaces `keep_bends`
    order: float = 0.0  # where cloth crosses, that of greater order is put outside


@dataclass(frozen=True, kw_only=True, eq=False)
class Garment:
    """A welded triangle mesh on the body's rest pose. Its shape there is its rest shape."""

    points: np.ndarray  # (vertices, 3), m
    triangles: np.ndarray  # (triangles, 3)
    fabric: Fabric
    uvs: np.ndarray | None = None  # (triangles, 3, 2); without them the warp runs down the garment
    pinned: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # vertices that are pinned to the skin
    flat: np.ndarray | None = None  # (triangles, 3, 2) in m, weft and warp: a flat rest shape, in place of `points`
    bent_as: np.ndarray | None = None  # points whose bends are its rest angles


@dataclass(frozen=True, kw_only=True)
class ClothSettings:
    """What all the garments of a sim share."""

    quality: Literal["draft", "normal", "final"] = "normal"
    substeps: int = 1  # the fewest steps in a frame; the quality and the motion may ask for more
    thickness: float = 0.004  # m, kept between cloth and cloth
    body_offset: float = 0.004  # m, kept between cloth and skin
    self_contact: bool = True
    gravity: tuple[float, float, float] = (0.0, -9.81, 0.0)  # m/s²
    freeze_speed: float = field(default=0.02, metadata=OPTIONAL)  # m/s under which cloth comes to rest; 0 for never
    freeze_distance: float = field(default=0.0002, metadata=OPTIONAL)  # m by which frozen cloth must be moved to wake


@dataclass(frozen=True, kw_only=True)
class BodySettings:
    """How the body gives way where its animation overlaps itself."""

    model: Literal["skin", "flesh"] = "skin"  # an elastic skin alone, or tetrahedra under it too
    gap: float = 0.008  # m, left between skin and skin for cloth to lie in


@dataclass(frozen=True, kw_only=True)
class Fibre:
    """What hair is made of; by default, a person's. A guide stands for a wisp of such fibres."""

    diameter: float = 60e-6  # m
    density: float = 1300.0  # kg/m³
    youngs_modulus: float = 3.9e9  # Pa
    shear_modulus: float = 0.9e9  # Pa
    stiffness: tuple[float, ...] = (12.0, 3.0)  # a wisp's over its loose fibres', at even steps from root to tip
    damping: float = 0.02  # s: stress per rate of strain, as a fraction of the stiffness
    drag: float = 0.06  # the fraction of a lone fibre's air resistance that one in a wisp feels; 0 is a vacuum
    friction: float = 0.3  # Coulomb's coefficient, against skin and cloth


@dataclass(frozen=True, kw_only=True)
class HairSettings:
    mode: Literal["rods", "fast"] = "rods"
    frame: Literal["world", "head"] = "world"  # with "head", the head's motion gives the hair no inertia
    quality: Literal["draft", "normal", "final"] = "normal"
    substeps: int = 1  # the fewest steps in a frame
    gravity: tuple[float, float, float] = (0.0, -9.81, 0.0)  # m/s²
    sag: float = 0.0  # the fraction of its weight that the styled shape does not already carry
    offset: float = 0.003  # m, kept from skin, cloth and props
    hair_friction: float = 6.0  # 1/s: how fast rods take on the velocity of those around them
    fullness: float = 1.0  # how hard rods push apart where they are denser than they were styled
    bend_limit: float = 40.0  # degrees that a joint of a fast chain may leave its styled angle
    layering: float = 0.012  # m more that the outermost fast chains keep from the body than the innermost
