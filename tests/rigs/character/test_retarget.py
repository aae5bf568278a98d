from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rigs import InputError, Playback, Preroll, load_animation, load_body
from rigs.character.humanoid.by_name import named_joints, with_trunk
from rigs.demo import motions
from rigs.formats.bvh.writer import write_clip
from solver.geometry.rotations import rotate
from tests.rigs.shapes import ball, obj_text, region

ACTOR = motions.t_pose_skeleton()
ROOT, LOCAL = (each[:61] for each in motions.solve_joints(motions.walk()))


@pytest.fixture
def play(tmp_path, slim):
    def play(skeleton=ACTOR, root=ROOT, local=LOCAL, fps=12, body=slim):
        write_clip(tmp_path / "a.bvh", skeleton, root, local, 60)
        animation = load_animation(tmp_path / "a.bvh", body, fps=fps, preroll=Preroll(0, 0))
        return animation.origin + np.array([pose.points for pose in animation.poses()])

    return play


def renamed(pattern, sides, parts):
    usual = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
    names = {
        own + part: pattern.format(side=side, part=new)
        for own, side in zip(("Left", "Right"), sides, strict=True)
        for part, new in zip(usual, parts.split(), strict=True)
    }
    return replace(ACTOR, names=tuple(names.get(name, name) for name in ACTOR.names))


@pytest.mark.parametrize(
    "skeleton",
    [
        renamed("mixamorig7:{side}{part}", ("Left", "Right"), "Shoulder Arm ForeArm Hand UpLeg Leg Foot"),
        renamed("Anna_{side}{part}", ("Left", "Right"), "Collar Shoulder Elbow Wrist Hip Knee Ankle"),
        renamed("{part}_{side}", "lr", "clavicle upperarm lowerarm hand thigh calf foot"),
        renamed("{side}{part}", "lr", "Collar Shldr ForeArm Hand Thigh Shin Foot"),
        renamed("{side}{part}", "lr", "clavicle humerus radius wrist femur tibia foot"),
        renamed("Bip01 {side} {part}", "LR", "Clavicle UpperArm Forearm Hand Thigh Calf Foot"),
        renamed("DEF-{part}.{side}", "LR", "shoulder upper_arm forearm hand thigh shin foot"),
    ],
    ids=lambda skeleton: skeleton.names[7],
)
def test_naming_schemes_find_the_same_joints(skeleton):
    person = with_trunk(skeleton, named_joints(skeleton))
    assert person == with_trunk(ACTOR, named_joints(ACTOR))
    assert skeleton.names[person.joints["left_upper_arm"]] == skeleton.names[ACTOR.names.index("LeftArm")]


def test_lettered_segments_of_a_neck_are_the_neck_and_the_head():
    lettered = {"Neck": "def_c_neckA", "Head": "def_c_neckB"}
    skeleton = replace(ACTOR, names=tuple(lettered.get(name, name) for name in ACTOR.names))
    joints = with_trunk(skeleton, named_joints(skeleton)).joints
    assert (joints["neck"], joints["head"]) == (ACTOR.names.index("Neck"), ACTOR.names.index("Head"))


def test_a_skeleton_with_strange_names_is_matched_by_its_shape(play):
    strange = replace(ACTOR, names=tuple(f"os{at}" for at in range(len(ACTOR.names))))
    assert np.abs(play(strange) - play()).max() < 0.01


def test_an_unmatched_skeleton_lists_its_joints_and_a_map_matches_it(play, tmp_path, slim):
    winged = renamed("{side}_{part}", ("Left", "Right"), "a aile c d UpLeg Leg Foot")
    joints = winged.joints.copy()
    joints[winged.names.index("Left_d"), 0] += 1
    with pytest.raises(InputError, match=r"a\.bvh: found no joints for left_upper_arm.*joints are .*Left_aile"):
        play(replace(winged, joints=joints))
    parts = {"upper_arm": "aile", "forearm": "c", "hand": "d"}
    given = tuple(
        (f"{side.lower()}_{role}", (f"{side}_{name}",)) for side in ("Left", "Right") for role, name in parts.items()
    )
    assert load_animation(tmp_path / "a.bvh", slim, fps=12, playback=Playback(joints=given)).frames == 13


def test_a_range_of_frames_plays_in_place(play, tmp_path, slim):
    whole, playback = play(), Playback(first=31, in_place=True)
    part = load_animation(tmp_path / "a.bvh", slim, fps=12, preroll=Preroll(0, 0), playback=playback)
    points = np.array([pose.points for pose in part.poses()])
    assert np.abs(points[:, region(slim, "pelvis")].mean(axis=1)[:, ::2]).max() < 1e-6
    assert np.ptp(points - whole[6:], axis=1).max() < 1e-4


def test_a_clip_needs_a_skeleton(play, save):
    with pytest.raises(InputError, match=r"ball\.obj has no skeleton"):
        play(body=load_body(save("ball.obj", obj_text(*ball()))))


def test_a_t_pose_lifts_the_arms_of_an_a_posed_body(play, slim):
    (points,) = play(root=ACTOR.joints[:1], local=np.tile(np.eye(3), (1, len(ACTOR.names), 1, 1)))
    assert points[region(slim, "left_hand"), 1].mean() == pytest.approx(1.372, abs=0.02)
    assert points[region(slim, "left_hand"), 0].min() > 0.65
    assert points[:, 1].min() == pytest.approx(0, abs=0.005)


def test_a_planted_foot_stays_put(play, slim):
    foot = play(fps=60)[8:19, region(slim, "left_foot")].mean(axis=1)
    assert np.ptp(foot, axis=0).max() < 0.005


def test_inches_and_z_up(play):
    z_up = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    skeleton = replace(ACTOR, joints=ACTOR.joints @ z_up.T / 0.0254)
    assert np.allclose(play(skeleton, ROOT @ z_up.T / 0.0254, z_up @ LOCAL @ z_up.T), play(), atol=1e-3)


def scrambled():
    """The same motion on a skeleton whose joints have arbitrary axes, and that skeleton's T-pose."""
    axes = Rotation.random(len(ACTOR.names), rng=1).as_matrix()
    above = np.where(ACTOR.parents[:, None, None] < 0, np.eye(3), axes[ACTOR.parents])
    joints = ACTOR.posture(np.tile(np.eye(3), (len(axes), 1, 1)), rotate(above.mT, ACTOR.offsets)).positions
    return replace(ACTOR, joints=joints), above.mT @ LOCAL @ axes, above.mT @ axes


def test_an_added_t_pose_calibrates_and_is_not_played(play):
    skeleton, local, t_pose = scrambled()
    played = play(skeleton, np.vstack([ACTOR.joints[0], ROOT]), np.vstack([t_pose[None], local]))
    assert np.allclose(played, play(), atol=2e-3)


def test_without_any_t_pose_the_motion_itself_calibrates(play):
    skeleton, local, _ = scrambled()
    errors = np.linalg.norm(play(skeleton, ROOT, local) - play(), axis=2)
    assert errors.mean() < 0.03 and errors.max() < 0.1


def test_frame_rates_sample_one_motion(play):
    at_60 = play(fps=60)
    assert len(at_60) == 61
    assert np.allclose(play(fps=30), at_60[::2]) and np.allclose(play(fps=24)[::2], at_60[::5])
    hips = play(fps=23.976)[:, :, 2].mean(axis=1)
    assert np.allclose(
        hips, np.interp(np.arange(24) / 23.976, np.arange(61) / 60, at_60[:, :, 2].mean(axis=1)), atol=3e-4
    )


def test_the_files_own_vertices_follow_the_same_pose(demo, slim):
    *_, pose = load_animation(demo / "mocap/run.bvh", slim, fps=24, max_frames=5).poses()
    assert np.allclose(slim.to_source(pose, pose.points), pose.source_points())
