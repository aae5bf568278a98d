"""Child hairs: each a mix of three neighbouring guides, with an offset that turns with the nearest.

All that is random is drawn once, on the styled shape, so nothing swims or flickers.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from rigs.formats.contents.mesh import curves_of
from rigs.groom.groom import Groom, GroomPose
from rigs.groom.sampling import frames_along
from rigs.groom.scalp import Scalp
from rigs.groom.settings import ChildSettings
from rigs.limits import check_limit
from solver.geometry.measures import dot, length, smoothstep, unit
from solver.hair.guides import GuideCoordinates

NEIGHBOURS = 6
PARTING = 0.3  # of a guide's length: guides that diverge by more than this share no children
MAX_SPREAD = 1.5  # a child stays within this many times its styled distance from its nearest guide
LONE_SPACING = 0.01  # m: the spacing that is assumed for a guide with no neighbour
POINTS_PER_CURL, MAX_POINTS = 8, 256


class Children:
    def __init__(self, groom: Groom, settings: ChildSettings) -> None:
        guides, random = groom.guides, np.random.default_rng(settings.seed)
        lengths = length(np.diff(guides, axis=1)).sum(axis=1)
        waves = max(bool(settings.curl) / settings.pitch, bool(settings.roughness) / settings.roughness_size / 2)
        count = int(np.clip(np.quantile(lengths, 0.9) * waves * POINTS_PER_CURL + 1, guides.shape[1], MAX_POINTS))
        check_limit(groom.source.path, "vertices", len(guides) * settings.count * count)
        parents, weights, spacing = _parents(guides, lengths, settings.count, random)
        own = parents[:, 0]
        shares = np.linspace(0, 1, count) * (1 - settings.uneven * random.random((len(own), 1)))
        places = shares * (guides.shape[1] - 1)
        self._on_guides = [GuideCoordinates.at(each[:, None], places, guides.shape[1]) for each in parents.T]
        self.on_guides, self.rows = self._on_guides[0], np.arange(places.size)  # as a `Groom` has them
        looseness = 1 - settings.clump * smoothstep(shares)
        self._weights = (weights.T[1:, :, None] * looseness).reshape(2, -1, 1)
        nearest, apart = self._mixed(guides)
        self._max_offsets = MAX_SPREAD * length(apart) + 0.002

        frames = frames_along(guides)
        across = np.stack([self.on_guides.on(frames[:, :, axis]) for axis in (1, 2)], axis=1)
        across = across.reshape(len(own), count, 2, 3)
        distances, rooted = shares * lengths[own, None], np.minimum(shares * 5, 1)
        scatter = random.normal(size=(len(own), 1, 2)) * 0.25 * spacing[own, None, None] * looseness[..., None]
        wander = settings.clump_noise * shares[..., None] * _noise(3 * shares, own, random)
        rough = _noise(distances / settings.roughness_size, np.arange(len(own)), random) * settings.roughness
        angles = 2 * np.pi * (distances / settings.pitch + random.random(len(guides))[own, None])
        helix = settings.curl * np.stack([np.cos(angles), np.sin(angles)], axis=2)
        offsets = np.einsum("cpk,cpki->cpi", scatter + wander + (rough + helix) * rooted[..., None], across)
        roots = (nearest + apart)[::count] + offsets[:, 0]
        offsets += _onto_the_scalp(groom, roots, own)[:, None] * looseness[..., None]
        self._offsets = offsets.reshape(-1, 3)
        widths = np.tile(settings.width * np.linspace(1, 0.3, count), len(own))
        source = curves_of(groom.source.path, nearest + apart + self._offsets, np.full(len(own), count), None, widths)
        self.source = replace(source, space=groom.source.space)

    def to_source(self, posed: GroomPose) -> np.ndarray:
        """Where guides part, as around a shoulder, a child stays with its nearest guide."""
        apart = self._mixed(posed.guides)[1]
        apart *= np.minimum(self._max_offsets / (length(apart) + 1e-12), 1)[:, None]
        return self.on_guides.follow(posed.guides, posed.turns, self._offsets) + apart

    def _mixed(self, guides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points on the nearest guides, and the offsets from those to the weighted mixes of three guides."""
        own, *others = (coordinates.on(guides) for coordinates in self._on_guides)
        return own, self._weights[0] * (others[0] - own) + self._weights[1] * (others[1] - own)


def _parents(
    guides: np.ndarray, lengths: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(children, 3) guides and their weights, the heaviest first; and how far each guide is from its nearest."""
    distances, near = KDTree(guides[:, 0]).query(guides[:, 0], np.arange(NEIGHBOURS) + 2)
    own, spacing = np.arange(len(guides))[:, None], np.nan_to_num(distances[:, 0], posinf=LONE_SPACING)
    near = np.where(np.isfinite(distances), near, own)
    parted = length(guides[near] - guides[:, None]).mean(axis=2) > distances + PARTING * lengths[:, None]
    near = np.where(parted | (distances > 4 * np.median(spacing)), own, near).repeat(count, axis=0)
    others = np.take_along_axis(near, random.random(near.shape).argsort(axis=1)[:, :2], axis=1)
    weights = -np.sort(-random.dirichlet(np.ones(3), len(near)), axis=1)
    return np.hstack([own.repeat(count, axis=0), others]), weights, np.minimum(spacing, 2 * np.median(spacing))


def _noise(places: np.ndarray, owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Smooth (..., 2) noise, with an amplitude and a wavelength of about 1. Rows with one owner share it."""
    rates, phases = random.random((2, 3, owners.max() + 1, 1, 2))[:, :, owners]
    return np.sin(2 * np.pi * (places[..., None] * (0.3 + rates) + phases)).sum(axis=0) / np.sqrt(3)


def _onto_the_scalp(groom: Groom, roots: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The translations that put roots as high over the skin as their guides' are."""
    scalp = Scalp(groom.body)
    heights, away = scalp.heights(roots), roots - scalp.closest(roots)[0]
    wanted = scalp.heights(groom.guides[:, 0])[owners]
    return unit(away) * (np.sign(heights) * (wanted - heights) * (dot(away, away) > 1e-12))[:, None]
