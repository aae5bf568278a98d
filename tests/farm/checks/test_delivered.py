"""Faults that only what is delivered has: in render meshes, props, subframes, hair, and the body's details."""

import math
from dataclasses import replace

import numpy as np
import pytest

from farm.checks.check_set import CheckSet
from farm.checks.delivered import Delivered, DeliveredMesh, RenderedSkin
from farm.checks.motion_blur import MotionBlurRemarks
from farm.checks.scene import CheckedScene
from farm.checks.subject import GarmentAtRest, GroomAtRest
from farm.frame import Frame
from farm.job.fabric import FabricSection
from farm.plan.resolve import fabric_of
from rigs import Pose
from rigs.character.visible_skin import VisibleSkin
from solver import Cues, Garment, MeshProp, Prop
from solver.geometry.prop_meshes import mesh_of
from tests.farm.scenes import Form, dress_form, skirt, tube, turned
from tests.farm.sim.hair.wigs import strands
from tests.solver.shapes import together

BODY = Form(*dress_form(), 1.7, np.zeros(len(dress_form()[0]), int))
CLOTH, START = skirt()[0], 4
QUIET = dict.fromkeys(("pop", "jitter", "snag", "slip"), math.inf)


def watched(change=lambda frame: frame, *, mesh=None, hair=None, frames=12, **delivered):
    """The checks, after `change` has been made to each frame from `START` on."""
    points, triangles = mesh or skirt()
    garment = Garment(points=points, triangles=triangles, fabric=fabric_of(FabricSection()))
    worn = {"skirt": GarmentAtRest(garment, np.arange(len(points)), QUIET)}
    if hair is not None:
        segments = np.arange(hair.size // 3).reshape(hair.shape[:2])[:, :-1].reshape(-1, 1) + np.array([0, 1, 1])
        limits = QUIET | {"stretch": math.inf}
        worn["bob"] = GroomAtRest(hair.reshape(-1, 3), segments, lambda _: hair, np.arange(hair.size // 3), limits)
    scene = CheckedScene(BODY, worn, fps=24, delivered=Delivered(**delivered))
    checks = CheckSet(scene)
    checks.blur = MotionBlurRemarks(next(each for each in checks.all if each.kind == "poke_through"))
    for number in range(1, frames + 1):
        frame = Frame(number, Pose(BODY.points, BODY.points.copy), BODY.points, points, scene.at_rest().hair)
        checks.watch(frame := change(frame) if number >= START else frame)
        checks.blur.watch(frame)
    return checks


def found(*change, **options):
    return [(each.kind, each.first, each.obstacle) for each in watched(*change, **options).defects]


def carried(rest, triangles, moved, name="skirt"):
    """A render mesh that is at `moved` from `START` on."""
    mesh = DeliveredMesh(rest, triangles, lambda it: moved if it.number >= START else rest, np.zeros(len(rest), int))
    return {name: [mesh]}


def prop(name, position, **shape):
    return Prop(name=name, poses=(np.column_stack([np.eye(3), position]),) * 2, **shape)


def with_prop(each):
    return lambda frame: replace(frame, cues=Cues(props=[each]))


def test_faces_in_the_body_count_though_their_vertices_are_outside():
    """The hexagon's sides pass 10.8 cm from the axis, and are over 2 mm inside for 75 % of their length."""
    (defect,) = watched(mesh=tube([0.125] * 4, np.linspace(0.7, 1.0, 4), 6)).defects
    assert (defect.kind, defect.value) == ("poke_through", pytest.approx(73, abs=4))


def test_a_render_mesh_is_judged_but_for_what_was_modelled_inside():
    lined = together(skirt(), tube([0.11] * 2, [0.9, 1.0]))
    assert found(meshes=carried(*lined, lined[0])) == []
    assert found(meshes=carried(*lined, lined[0] * [0.85, 1, 0.85])) == [("poke_through", START, None)]


@pytest.mark.parametrize(("drop", "expected"), [(0.01, []), (0.06, [("stretch", START, None)])])
def test_render_faces_that_are_torn_open_are_stretch(drop, expected):
    assert found(meshes=carried(*skirt(), CLOTH - np.outer(CLOTH[:, 1] < 0.61, [0, drop, 0]))) == expected


@pytest.mark.parametrize(("radius", "expected"), [(0.008, []), (0.04, [("poke_through", 7, None)])])
def test_a_detail_of_the_full_body_counts_by_the_cloth_that_it_hides(radius, expected):
    """A fingertip, or a fist, that the collision body lacks. It is first looked for on frame 7."""
    ball = mesh_of(prop("", [0, 0.8, 0.3], shape="box", radius=radius))
    full = Form(*together(dress_form(), ball), 1.7, None)
    moved = full.points - np.outer(np.arange(len(full.points)) >= len(BODY.points), [0, 0, 0.145])
    solid = VisibleSkin(full, (), np.zeros(len(full.points), bool))
    solid.nearest[:] = 0
    assert found(skin=RenderedSkin(solid, lambda it: moved if it.number >= START else full.points, False)) == expected


def test_cloth_that_only_the_full_body_reaches_counts_half_in_a_crease():
    """The animation turns the form inside out, so that all of its skin is buried."""
    solid = VisibleSkin(BODY, (), np.zeros(len(BODY.points), bool))
    skin = RenderedSkin(solid, lambda it: BODY.points * [1 + 0.1 * (it.number >= START), 1, 1], True)
    folded = Pose(BODY.points * [1, 1, -1], BODY.points.copy)
    mesh = tube([0.124] * 14, np.linspace(0.7, 1.0, 14), 60)
    narrow = mesh[0], mesh[1][np.abs(mesh[0][mesh[1], 2]).max(axis=1) < 0.03]
    (in_view,) = watched(mesh=narrow, skin=skin).defects
    (hidden,) = watched(lambda frame: replace(frame, pose=folded), mesh=narrow, skin=skin).defects
    assert (in_view.value, hidden.value) == pytest.approx((100, 50))


def test_cloth_in_a_prop_names_it():
    ball = prop("colliders.ball", [0, 0.65, 0.24], shape="box", radius=0.08)
    points, triangles = mesh_of(ball)
    as_mesh = MeshProp(name=ball.name, rest=points, triangles=triangles, points=(points, points))
    one, other = (watched(with_prop(each)).defects for each in (ball, as_mesh))
    assert [(each.kind, each.obstacle) for each in one + other] == [("poke_through", "colliders.ball")] * 2
    assert one[0].value == pytest.approx(other[0].value, rel=0.05)
    assert found(with_prop(replace(ball, touches=CLOTH[:, 1] > 0.9))) == []


def test_cloth_may_be_in_a_prop_where_the_skin_is():
    tight, wide = (tube([radius] * 6, np.linspace(0.6, 1.0, 6), 28) for radius in (0.13, 0.3))
    floor = with_prop(prop("floor", [0, 0.64, 0], shape="plane"))
    assert (found(floor, mesh=tight), found(floor, mesh=wide)) == ([], [("poke_through", START, "floor")])


def test_a_cached_subframe_is_judged():
    def dipping(frame):
        return replace(frame, subframes=(replace(frame, cloth=CLOTH * [0.8, 1, 0.8], fraction=0.5),))

    assert found(dipping) == [("poke_through", START, None)]


@pytest.mark.parametrize(("turn", "frames"), [(0.3, []), (1.4, [START])])
def test_a_straight_path_that_cuts_through_the_body_is_a_remark(turn, frames):
    checks = watched(lambda frame: replace(frame, cloth=turned(CLOTH, turn)))
    assert (checks.defects, [each.worst_frame for each in checks.blur.remarks]) == ([], frames)


@pytest.mark.parametrize("start", [4, 5, 6])
@pytest.mark.parametrize("lasts", [2, 3])
def test_a_tangle_is_found_whichever_frames_are_skipped(start, lasts):
    layers = together(skirt(), tube([0.2] * 3, [0.605, 0.65, 0.7], 31))
    crossed = layers[0] + np.outer(np.arange(len(layers[0])) >= len(CLOTH), [0.04, 0, 0])

    def cross(frame):
        return replace(frame, cloth=crossed) if start <= frame.number < start + lasts else frame

    assert found(cross, mesh=layers) == [("tangle", start, None)] * (lasts == 3)


def test_cards_are_judged_though_their_guides_are_clear():
    cards = tube([0.14] * 3, [1.4, 1.5, 1.6])
    (defect,) = watched(hair=strands(), meshes=carried(*cards, cards[0] + [0.04, 0, 0], "bob")).defects
    assert (defect.kind, defect.subject.name, defect.first) == ("poke_through", "bob", START)


def test_hair_through_cloth_is_a_tangle_unless_it_was_styled_so():
    hair, collar = strands(), tube([0.17] * 3, [1.2, 1.25, 1.3], 31)
    raised = collar[0] + [0, 0.2, 0]
    (defect,) = watched(lambda frame: replace(frame, cloth=raised), mesh=collar, hair=hair).defects
    assert (defect.kind, defect.subject.name, defect.first, defect.value) == ("tangle", "bob", START, 100)
    assert found(mesh=(raised, collar[1]), hair=hair) == []
