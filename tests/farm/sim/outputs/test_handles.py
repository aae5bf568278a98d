"""Frames before and after a shot's range."""

import struct
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd

import rigs
from tests.farm.scenes import dress_form, read_pc2

STEP = 0.01  # m in each frame


def gliding(frames):
    return dress_form()[0] + np.outer(STEP * np.arange(frames), [1, 0, 0])[:, None]


def steps_of(sim):
    """How far the body is along its way on each cached sample, in frames."""
    return read_pc2(sim.body["pc2"])[:, :, 0].mean(axis=1) / STEP


def test_handles_are_the_animation_where_it_has_them(shoot, job):
    sets = "output.body=true", "output.handles=[3, 2]", "output.caches=[pc2, usd]"
    sim = shoot(gliding(12), *sets, frames="1001-1004", clip={"frames": "6-9"}).sim
    assert (sim.status, sim.frames) == ("passed", 4)
    np.testing.assert_allclose(steps_of(sim), np.arange(2, 11), atol=0.02)
    assert struct.unpack_from("<ffi", Path(sim.caches["skirt"]["pc2"]).read_bytes(), 20) == (998, 1, 9)
    stage = Usd.Stage.Open(sim.stage)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (998, 1006)
    assert stage.GetPrimAtPath("/sway/form/skirt").GetAttribute("points").GetTimeSamples() == [*range(998, 1007)]


def test_else_they_are_the_preroll_and_a_run_out_and_the_shot_is_unchanged(shoot):
    plain = shoot(gliding(5), "output.body=true", "output.subframes=2")
    shot = shoot(gliding(5), "output.body=true", "output.subframes=2", "output.handles=3")
    np.testing.assert_allclose(shot.cloth[6:-6], plain.cloth, atol=1e-4)
    steps = steps_of(shot.sim)[::2]
    np.testing.assert_allclose(steps[3:], [0, 1, 2, 3, 4, 5, 5.5, 5.5], atol=0.02)
    np.testing.assert_allclose(np.diff(steps[:4]), [0.5, 0.75, 1], atol=0.02)  # as the preroll gathers speed
    assert shot.sim.inputs["settings"] != plain.sim.inputs["settings"]


def test_a_shot_follows_on_from_the_last_frame_and_not_from_its_handle(shoot):
    follower = "shots.next={start: {shot: sway}, clip: {frames: 7-10}, cast: {form: {animation: sway.pc2}}}"
    plain, handled = (
        shoot(gliding(12), follower, "shots.sway.clip.frames=1-6", f"output.handles={handles}", id="next/form").cloth
        for handles in (0, 2)
    )
    np.testing.assert_allclose(handled[2:-2], plain, atol=1e-4)
    assert np.array_equal(handled[0], handled[2])  # it has no preroll to take them from


def test_characters_that_touch_share_the_shorter_lead(shoot):
    twin = "{animation: sway.pc2, clip: {frames: 2-4}, place: {move: [1, 0, 0]}}"
    cast = "characters.twin={body: form.obj, wears: [skirt]}", f"shots.sway.cast.twin={twin}"
    sets = "shots.sway.cast.form.clip.frames=6-8", "output.body=true", "output.handles=[2, 1]"
    (sim,) = shoot(gliding(12), *cast, *sets, together=True).sims.values()
    steps = read_pc2(sim.caches["form._body"]["pc2"])[:, :, 0].mean(axis=1) / STEP
    np.testing.assert_allclose(steps, np.arange(3, 9), atol=0.02)


def test_an_explosion_in_a_handle_fails_the_sim_and_is_drawn(shoot):
    gravity = "solver.gravity={7: [0, -9.8, 0], 8: [0, -1.0e+9, 0]}"
    shot = shoot(5, "output.handles=4", "output.previews=true", gravity)
    assert (shot.sim.frames, shot.kinds, shot.sim.findings[0]["frame"]) == (5, ["explode"], 8)


@pytest.mark.parametrize(("first", "lead"), [(100, 4), (15, 1)])
def test_retargeted_mocap_has_handles_too(shared_data, first, lead):
    body, path = rigs.load_body(shared_data / "bodies/slim.glb"), shared_data / "mocap/cmu/02_01.bvh"

    def frames(first, handles):
        playback = rigs.Playback(first=first, last=200)
        own = rigs.load_animation(path, body, fps=12, playback=playback, max_frames=6, handles=handles)
        return own, np.array([pose.points + own.origin for pose in own.poses()])[rigs.Preroll().frames :]

    (animation, handled), (_, plain) = frames(first, (4, 2)), frames(first, (0, 0))
    assert (animation.lead, animation.frames, len(handled)) == (lead, 6, lead + 8)
    np.testing.assert_allclose(handled[lead:-2], plain, atol=1e-6)
    np.testing.assert_allclose(handled[-6:], frames(first + 20, (0, 0))[1], atol=1e-4)


def test_bones_are_fitted_to_the_shots_own_frames(shoot):
    plain, handled = (shoot(gliding(6), "bones={form: 4}", f"output.handles=[{each}, 0]").sim.bones for each in (0, 3))
    assert handled["form"]["errors"] == plain["form"]["errors"]
