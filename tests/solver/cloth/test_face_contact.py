"""Sharp and thin things stay under cloth whose vertices are far apart."""

import numpy as np
import pytest

from solver import Cloth, Cues, Garment, Prop, Surface
from solver.cloth import obstacles
from solver.geometry.prop_meshes import mesh_of
from tests.solver.shapes import box, bystander, fabric, lathe, sheet, simulate, together

SPIKE = lathe([0.12, 0.08, 0.04, 0.015, 0.006, 0.003], [-0.1, -0.06, -0.03, -0.014, -0.009, -0.007, -0.003, 0])
BUCKLE = together(box([0.3, 0.05, 0.3]), (box([0.012, 0.02, 0.008])[0] + [0, 0.012, 0], box([1, 1, 1])[1]))
SOLIDS = {"spike": SPIKE, "buckle": BUCKLE, "blade": box([0.5, 0.05, 0.002]), "table": box([0.2, 0.02, 0.2])}
EDGES = [0.012, 0.03, 0.06]


def square(edge):
    """Turned, so that no edge of it lies along one of a solid's."""
    along, across = np.array([[0.34, 0, 0.12], [-0.12, 0, 0.34]])
    points, triangles, _ = sheet(along, across, edge, corner=[0.4 * edge, 0.02, 0.1 * edge] - (along + across) / 2)
    return Garment(points=points, triangles=triangles, fabric=fabric(density=0.4, friction=0.6))


def crossings(garment, points, solid):
    mesh = together((points, garment.triangles), solid)
    return int(((Surface(*mesh).crossings(mesh[0]) < len(garment.triangles)).sum(axis=1) == 1).sum())


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("name", SOLIDS)
def test_a_solid_does_not_come_through_between_vertices(name, edge):
    garment, solid = square(edge), SOLIDS[name]
    frames = simulate(garment, solid, seconds=1)
    assert frames[-1, :, 1].max() > -0.03
    assert [crossings(garment, points, solid) for points in frames[2::2]] == [0] * 12


def test_without_its_sharp_features_a_spike_does_come_through(monkeypatch):
    monkeypatch.setattr(obstacles, "RISE", 1000.0)
    assert crossings(square(0.03), simulate(square(0.03), SPIKE, seconds=1)[-1], SPIKE) > 0


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(
    "shape",
    [
        {"shape": "box", "reach": (0.1, 0.01, 0.1)},
        {"shape": "box", "reach": (0.3, 0, 0), "radius": 0.003},
        {"shape": "ellipsoid", "reach": (0.3, 0.01, 0.003)},
    ],
    ids=["table", "rod", "blade"],
)
def test_a_prop_lifts_cloth_without_coming_through_it(shape, edge):
    garment, body = square(edge), bystander()
    cloth = Cloth([garment], *body, fps=24)
    poses = [np.column_stack([np.eye(3), [0, -0.02 + 0.04 * frame, 0]]) for frame in range(13)]
    for frame in range(12):
        prop = Prop(name="prop", poses=(poses[frame], poses[frame + 1]), **shape)
        (points,) = cloth.advance(body[0], Cues(props=[prop]))
        assert crossings(garment, points, mesh_of(prop)) == 0
    assert points[:, 1].max() > 0.44
