"""Files of any size, which the rows name in angle brackets, as in <skirt.obj>."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

import rigs
from benchmarks.jobs import failing_library, many_shots
from benchmarks.nights import add_nights
from benchmarks.scenes import remeshed
from farm.store.demo_assets import ASSETS_VARIABLE, cached_demo_assets
from farm.store.result_store import Store
from rigs.demo import motions
from rigs.formats.bvh.writer import write_clip
from rigs.formats.contents.skeleton import Skin
from rigs.formats.gltf.writer import write_skinned_mesh
from rigs.formats.obj.writer import write_curves, write_mesh
from solver.geometry.long_edges import split_long_edges
from solver.geometry.measures import vertex_normals
from solver.geometry.topology import border_vertices

CACHED_FRAMES, STRAND_POINTS = 10, 16
CARD_ROWS, CARDS_IN_A_LAYER = 8, 30
SKIRT_AREA, BODY_AREA = 0.6, 1.6  # m²
PLATE_HEIGHT, PLATE_GAP, THICKNESS = 0.12, 0.008, 0.003  # m
WAVE_HEIGHT, WAVES = 0.01, 30.0  # m, and radians a metre


@dataclass(frozen=True)
class Inputs:
    folder: Path
    size: int

    @property
    def variables(self) -> dict[str, str]:
        return {ASSETS_VARIABLE: str(cached_demo_assets())}

    def file(self, name: str) -> Path:
        if not (path := self.folder / str(self.size) / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            WRITERS[name](path, self.size)
        return path

    def filled_in(self, text: str) -> str:
        """<n> is the size, <edge> gives a skirt that many vertices, and <demo> is the folder of the demo's assets."""
        values = {"n": self.size, "edge": _edge(SKIRT_AREA, self.size or 1), "demo": cached_demo_assets()}
        return re.sub(r"<([\w.]+)>", lambda found: str(values.get(found[1]) or self.file(found[1])), text)


def grid(vertices: int) -> rigs.SourceMesh:
    row, column = np.divmod(number := np.arange(vertices), 100)
    a = number[(column < 99) & (row < row[-1])]
    corners = np.column_stack([a, a + 1, a + 101, a, a + 101, a + 100]).ravel()
    points = np.column_stack([column / 100, row / row[-1], 0 * row])
    return rigs.SourceMesh(Path("grid"), points, np.full(len(corners) // 3, 3), corners)


def write_cache(kind: str, path: Path, mesh: rigs.SourceMesh) -> None:
    with rigs.open_cache(kind, path, mesh, fps=24) as frames:
        for frame in range(CACHED_FRAMES):
            frames.write(mesh.points + frame / 100)


def _edge(area: float, vertices: int) -> float:
    return round((area / (0.866 * vertices)) ** 0.5, 5)


def _grid_obj(path: Path, vertices: int) -> None:
    write_mesh(path, (mesh := grid(vertices)).points, mesh.corners.reshape(-1, 3))


def _grid_glb(path: Path, vertices: int) -> None:
    mesh, weights = grid(vertices), np.tile([1.0, 0, 0, 0], (vertices, 1))
    skin = Skin(motions.t_pose_skeleton(), np.zeros_like(weights, int), weights)
    write_skinned_mesh(path, mesh.points, mesh.corners.reshape(-1, 3), skin)


def _grid_cache(kind: str, path: Path, vertices: int) -> None:
    write_cache(kind, path, grid(vertices))


def _bvh(path: Path, frames: int) -> None:
    hips, rotations = (each[np.arange(frames) % len(each)] for each in motions.solve_joints(motions.spin()))
    write_clip(path, motions.t_pose_skeleton(), hips, rotations, 60)


def _amc(path: Path, frames: int) -> None:
    bone = "begin\nname leg\ndirection 0 -1 0\nlength 4\ndof rx ry rz\nend"
    path.with_suffix(".asf").write_text(f":root\norder tx ty tz\n:bonedata\n{bone}\n:hierarchy\nroot leg\n")
    path.write_text("".join(f"{frame}\nroot 0.5 7.25 1.5\nleg 10.5 20.5 30.5\n" for frame in range(frames)))


def _strands(count: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, 1, 3)) + np.linspace(0, 0.2, STRAND_POINTS)[:, None]


def _hair(path: Path, strands: int) -> None:
    header = struct.pack("<4s4If104x", b"HAIR", strands, strands * STRAND_POINTS, 2, STRAND_POINTS - 1, 1e-4)
    path.write_bytes(header + _strands(strands).astype("<f4").tobytes())


def _tfx(path: Path, strands: int) -> None:
    points = np.pad(_strands(strands), ((0, 0), (0, 0), (0, 1)))
    path.write_bytes(struct.pack("<f3I", 4, strands, STRAND_POINTS, 16) + points.astype("<f4").tobytes())


def _cards(path: Path, count: int) -> None:
    """Layers of cards that hang round the back of the head, each 5 mm further out."""
    top = rigs.load_body(cached_demo_assets() / "bodies/slim.glb").points[:, 1].max()
    layer, card, row, side = np.indices((count // CARDS_IN_A_LAYER, CARDS_IN_A_LAYER, CARD_ROWS, 2)).reshape(4, -1)
    angle, drop = np.pi * (card + 0.8 * side) / CARDS_IN_A_LAYER, row / (CARD_ROWS - 1)
    radius = 0.07 + 0.07 * drop**0.3 + 0.005 * layer
    points = np.column_stack([radius * np.cos(angle), top - 0.02 - 0.2 * drop**1.5, -radius * np.sin(angle)])
    a = np.flatnonzero((side == 0) & (drop < 1))
    write_mesh(path, points, np.column_stack([a, a + 1, a + 3, a, a + 3, a + 2]).reshape(-1, 3))


@cache
def _garment(name: str, vertices: int) -> tuple[np.ndarray, np.ndarray]:
    return (garment := remeshed("slim", name, "cotton", vertices)).points, garment.triangles


def _jacket(path: Path, vertices: int) -> None:
    """The shirt, in waves that go in and out of it."""
    points, triangles = _garment("shirt", vertices)
    waves = WAVE_HEIGHT * np.sin(WAVES * points.sum(axis=1, keepdims=True))
    write_mesh(path, points + waves * vertex_normals(points, triangles), triangles)


def _thick(path: Path, vertices: int) -> None:
    """The shirt with a second skin, which meets it at the hems."""
    points, triangles = _garment("shirt", vertices)
    outer, border = np.arange(len(points), 2 * len(points)), border_vertices(triangles)
    outer[border] = border
    both = np.vstack([points, points + THICKNESS * vertex_normals(points, triangles)])
    write_mesh(path, both, np.vstack([outer[triangles], triangles[:, ::-1]]))


@cache
def _fine_body(vertices: int) -> tuple[np.ndarray, np.ndarray, Skin]:
    body = rigs.load_body(cached_demo_assets() / "bodies/slim.glb")
    assert body.skin is not None
    edge = _edge(BODY_AREA, vertices)
    for _ in range(8):  # splitting leaves edges of any length down to half, so the count has to be steered
        weights, triangles = split_long_edges(body.points, body.triangles, edge)
        edge *= (weights.shape[0] / vertices) ** 0.4
    return weights @ body.points, triangles, body.skin.select(np.asarray(weights.argmax(axis=1)))


def _armoured(path: Path, vertices: int) -> None:
    """The body cut into open bands, with every second one lifted off the skin and overlapping its neighbours."""
    points, triangles, skin = _fine_body(vertices)
    phase = points[triangles, 1].mean(axis=1) / PLATE_HEIGHT % 2
    bands = np.vstack([triangles[phase < 1], len(points) + triangles[(phase > 0.8) | (phase < 0.2)]])
    used, corners = np.unique(bands, return_inverse=True)
    both = np.vstack([points, points + PLATE_GAP * vertex_normals(points, triangles)])
    write_skinned_mesh(path, both[used], corners.reshape(-1, 3), skin.select(used % len(points)))


def _folder(path: Path, vertices: int) -> None:
    """A body, a skirt and a clip, as `init` finds them."""
    path.mkdir()
    write_skinned_mesh(path / "body.glb", *_fine_body(vertices))
    write_mesh(path / "skirt.obj", *_garment("skirt", vertices // 3))
    _bvh(path / "spin.bvh", 100)


def _shots(path: Path, shots: int) -> None:
    lines = "".join(f"  s{shot}: {{cast: {{ana: {{animation: a.bvh}}}}}}\n" for shot in range(shots))
    path.write_text("garments: {a: {mesh: a.obj}}\ncharacters: {ana: {body: a.glb, wears: a}}\nshots:\n" + lines)


def _short_sims(path: Path, sims: int) -> None:
    path.mkdir()
    many_shots(path, sims, 2, preroll={"blend": 2, "settle": 0})


def _results(path: Path, sims: int) -> None:
    add_nights(Store(path), nights=5, characters=10, clips=sims // 10)


WRITERS: dict[str, Callable[[Path, int], object]] = {
    "grid.obj": _grid_obj,
    "grid.glb": _grid_glb,
    **{f"grid{suffix}": partial(_grid_cache, kind) for kind, suffix in rigs.CACHE_FORMATS.items()},
    "clip.bvh": _bvh,
    "clip.amc": _amc,
    "hair.obj": lambda path, strands: write_curves(path, _strands(strands)),
    "hair.hair": _hair,
    "hair.tfx": _tfx,
    "cards.obj": _cards,
    "skirt.obj": lambda path, vertices: write_mesh(path, *_garment("skirt", vertices)),
    "shirt.obj": lambda path, vertices: write_mesh(path, *_garment("shirt", vertices)),
    "jacket.obj": _jacket,
    "thick.obj": _thick,
    "body.glb": lambda path, vertices: write_skinned_mesh(path, *_fine_body(vertices)),
    "body.obj": lambda path, vertices: write_mesh(path, *_fine_body(vertices)[:2]),
    "armoured.glb": _armoured,
    "folder": _folder,
    "shots.yaml": _shots,
    "layout.csv": lambda path, agents: path.write_text("x,z\n" + "".join(f"{at},0\n" for at in range(agents))),
    "library": lambda path, sims: failing_library(path, 10, sims // 10),
    "short_sims": _short_sims,
    "results": _results,
}
