from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial import KDTree

from farm.sim.blame.girth import girth_of
from tests.farm.scenes import tube


def joined(*meshes):
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    return np.vstack([each[0] for each in meshes]), np.vstack(
        [each[1] + at for each, at in zip(meshes, starts, strict=False)]
    )


def test_it_is_of_one_leg_and_only_where_cloth_goes_all_the_way_round():
    def figure(ease):
        hips, (leg, faces) = (
            tube([0.2 + ease] * 5, np.linspace(1, 1.2, 5)),
            tube([0.07 + ease] * 9, np.linspace(0.5, 0.9, 9)),
        )
        return joined(hips, *((leg + np.array([side, 0, 0]), faces) for side in (0.1, -0.1)))

    (skin, _), (points, triangles) = figure(0), figure(0.01)
    body = SimpleNamespace(
        points=skin, vertex_regions=np.repeat(["pelvis", "left_thigh", "right_thigh"], [120, 216, 216])
    )
    garment = SimpleNamespace(points=points, triangles=triangles, nearest_skin=KDTree(skin).query(points)[1])
    girths = [girth_of(garment, body, region) for region in ("pelvis", "left_thigh", "chest")]
    assert girths == [pytest.approx(2 * np.pi * 0.21, rel=0.01), pytest.approx(2 * np.pi * 0.08, rel=0.01), None]
    garment.triangles = triangles[(points[triangles, 2] < 0.1).all(axis=1)]
    assert girth_of(garment, body, "pelvis") is None
