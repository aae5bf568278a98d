import numpy as np
import pytest

from rigs.demo.shot_assets import stool
from tests.farm.scenes import dress_form, skirt, sliding, still, write_obj, write_pc2
from tests.rigs.shapes import ball

LOOSE, FRONT = "garments.skirt.constraints=[]", 0
CENTRE = np.array([0, 0.68, 0.21])  # of a prop under the front of the skirt
SHAPES = {
    "sphere": {"radius": 0.06},
    "box": {"size": [0.12, 0.12, 0.12], "radius": 0.05},
    "capsule": {"radius": 0.06, "length": 0.03, "rotation": [0, 0, 90]},
    "ellipsoid": {"size": [0.12, 0.14, 0.12]},
    "mesh": {"mesh": "ball.obj", "scale": 0.2},
}
OUTWARD = {1: [0, 0.68, 0.05], 10: CENTRE.tolist()}


@pytest.fixture(autouse=True)
def prop(job):
    write_obj(job.parent / "ball.obj", *ball())


def is_lifted(cloth):
    return cloth[:, 2].max() > 0.26 and np.linalg.norm(cloth - CENTRE, axis=1).min() > 0.057


@pytest.mark.parametrize("kind", SHAPES)
def test_a_keyframed_shape_lifts_the_skirt(shoot, kind):
    cloth = shoot(colliders={"it": {"type": kind, "position": OUTWARD, **SHAPES[kind]}}).cloth
    assert not is_lifted(cloth[0])
    assert is_lifted(cloth[-1])


def test_a_cached_mesh_does_so_too(shoot, job):
    places = np.linspace(OUTWARD[1], CENTRE, 10)
    write_obj(job.parent / "ball.obj", *ball(radius=0.06))
    write_pc2(job.parent / "ball.pc2", ball(radius=0.06)[0] + places[:, None])
    assert is_lifted(shoot(colliders={"it": {"type": "mesh", "mesh": "ball.obj", "animation": "ball.pc2"}}).cloth[-1])


def test_an_open_mesh_is_a_surface_to_land_on(shoot, job):
    corners = np.array([[-1, 0.4, -1], [-1, 0.4, 1], [1, 0.4, 1], [1, 0.4, -1]]) * [0.5, 1, 0.5]
    write_obj(job.parent / "table.obj", corners, np.array([[0, 1, 2], [0, 2, 3]]))
    cloth = shoot(16, LOOSE, colliders={"table": {"type": "mesh", "mesh": "table.obj"}}).cloth
    assert 0.399 < cloth[-1, :, 1].min() < 0.41


@pytest.mark.parametrize("more", [{"enabled": False}, {"where": {"top": 0.05}}])
def test_cloth_that_a_collider_is_not_for_feels_nothing(shoot, more):
    cloth = shoot(colliders={"it": {"type": "sphere", "radius": 0.06, "position": OUTWARD, **more}}).cloth
    assert cloth[-1, :, 2].max() < 0.2


def test_a_parented_prop_arrives_in_the_preroll_and_goes_with_the_body(shoot):
    middle = dress_form()[0].mean(axis=0)
    prop = {"type": "sphere", "radius": 0.06, "parent": "body", "position": (CENTRE - middle).tolist()}
    places = np.minimum(np.arange(12), 8) ** 2 / 200
    keys = {"colliders": {"it": prop | {"ease_in": [0, 0, -0.16]}}, "preroll": {"blend": 2, "settle": 10}}
    cloth = shoot(sliding(places), **keys).cloth
    assert is_lifted(cloth[0])
    assert is_lifted(cloth[-1] - [places[-1], 0, 0])
    assert "did you mean 'body'" in shoot(2, colliders={"it": prop | {"parent": "bdy"}}).sim.message


def test_a_plane_drags_cloth_by_its_own_friction(shoot):
    def twist(friction):
        turntable = {"type": "plane", "position": [0, 0.64, 0], "rotation": {1: [0, 0, 0], 16: [0, 40, 0]}}
        x, _, z = shoot(colliders={"it": turntable | {"friction": friction, "ease_in": [0, -0.05, 0]}}).hem[-1, FRONT]
        return np.degrees(np.arctan2(x, z))

    assert twist(2) > twist(0) + 3


def test_a_prop_stays_in_the_world_when_the_body_teleports(shoot):
    motion = still(24)
    motion[:6, :, 0] -= 5
    wall = {"type": "sphere", "radius": 0.06, "position": {8: OUTWARD[1], 17: OUTWARD[10]}}
    assert is_lifted(shoot(motion, colliders={"it": wall}).cloth[-1])


def test_cloth_passes_through_the_body_only_where_it_is_told_to(shoot):
    front = {"box": {"min": [-1, 0, 0], "max": [1, 0.85, 1]}}
    keys = {"solver": {"gravity": [0, -5, -9]}}
    held, free = (shoot(**keys, **more) for more in ({}, {"pass_through": {"it": {"where": front, "body": "body"}}}))
    assert held.hem[-1, FRONT, 2] > 0.12 > free.hem[-1, FRONT, 2] + 0.02
    assert "poke_through" not in free.kinds


def test_one_garment_passes_through_another(shoot, job):
    write_obj(job.parent / "slip.obj", *skirt(0.125, 0.15))
    slip = (
        "garments.slip={mesh: slip.obj, constraints: {type: pin, where: {top: 0.5}}}",
        "characters.form.wears=[slip, skirt]",
    )
    passage = {"it": {"where": {"garment": "skirt"}, "cloth": {"garment": "slip"}}}
    held, free = (shoot(16, *slip, solver={"gravity": [0, -5, -9]}, pass_through=each) for each in ({}, passage))
    nearest = [np.hypot(*shot.hem[-1, :, ::2].T).min() for shot in (held, free)]
    assert nearest[0] > 0.148 and nearest[1] < 0.135
    assert "tangle" not in free.kinds


def test_a_prop_with_vertices_on_its_planes_of_symmetry(shoot, job):
    write_obj(job.parent / "stool.obj", *stool()[:2])
    assert (
        shoot(2, colliders={"it": {"type": "mesh", "mesh": "stool.obj", "position": [0, 0, 1]}}).sim.status == "passed"
    )


def test_a_thin_prop_that_sinks_into_the_body_neither_crushes_the_cloth_nor_pulls_it_through(shoot):
    plank = {"type": "box", "size": [0.4, 0.2, 0.04], "position": {1: [0, 0.7, 0.19], 10: [0, 0.7, 0.115]}}
    shot = shoot(colliders={"it": plank})
    assert shot.sim.status == "passed"
    assert 0.12 < shot.cloth[-1, 3 * 28, 2] < 0.135
