"""`inspect` and `init` on a file that holds a body and its garments."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.spatial import KDTree

from farm.cli.inspection.classify import dressed_parts, is_a_body
from farm.cli.inspection.contents import body_in
from farm.cli.inspection.init_job import BUILT_IN_WALK, FolderScan
from farm.cli.inspection.pins import pins_for
from farm.errors import FarmError
from farm.store.demo_assets import cached_demo_assets
from rigs import load_body, load_garment
from rigs.formats.loading.meshes import read_mesh
from rigs.formats.loading.subsets import with_subsets
from rigs.garment.render_mesh import RenderMesh
from rigs.geometry.weld import triangulate
from rigs.groom.scalp import Scalp
from solver.geometry.measures import vertex_normals
from tests.farm.scenes import drapefarm, tube, write_pc2
from tests.solver.shapes import capsule, sheet, together


def demo_mesh(name):
    mesh = read_mesh(cached_demo_assets() / name, "a mesh")
    return mesh.points, mesh.corners.reshape(-1, 3)


def write_objects(path, objects, convert=lambda points: points):
    """A name such as `Body@Red` is an object and its material."""
    lines, first = [], 1
    for name, (points, triangles) in objects.items():
        used, corners = np.unique(triangles, return_inverse=True)
        lines += [
            "o " + name.replace("@", "\nusemtl "),
            *("v {} {} {}".format(*point) for point in convert(points[used])),
        ]
        lines += ["f {} {} {}".format(*face) for face in corners.reshape(-1, 3) + first]
        first += len(used)
    path.write_text("\n".join(lines))
    return path


def test_a_dressed_character_in_centimetres_with_z_up_starts_a_job(tmp_path):
    objects = {"pants": demo_mesh("garments/heavy_trousers.obj"), "skin": demo_mesh("bodies/heavy.glb")}
    file = write_objects(tmp_path / "bo.obj", objects, lambda points: points[:, [0, 2, 1]] * [100, -100, 100])
    write_pc2(tmp_path / "idle.pc2", np.array([read_mesh(file, "a mesh").points] * 2))
    assert drapefarm("init", tmp_path).returncode == 0
    job = yaml.safe_load((tmp_path / "job.yaml").read_text())
    space = {"units": "cm", "up": "z"}
    assert job["characters"] == {"bo": {"body": "bo.obj", **space, "parts": ["skin"], "wears": ["bo_pants"]}}
    assert job["garments"]["bo_pants"].items() >= {**space, "parts": ["pants"]}.items()
    assert list(job["shots"]["idle"]["cast"]) == ["bo"]


@pytest.mark.parametrize("cut_off", [lambda x, y: y > 1.45, lambda x, y: abs(x) > 0.22], ids=["head", "arms"])
def test_a_separate_piece_of_skin_is_no_garment(tmp_path, cut_off):
    points, triangles = demo_mesh("bodies/slim.glb")
    is_piece = cut_off(*points[triangles[:, 0], :2].T)
    objects = {"skin": (points, triangles[~is_piece]), "piece": (points, triangles[is_piece])}
    objects["shirt"] = demo_mesh("garments/slim_shirt.obj")
    mesh = read_mesh(write_objects(tmp_path / "ana.obj", objects), "a mesh")
    assert dressed_parts(mesh) == (("skin", "piece"), (("shirt",),), (), (), False)


def test_a_skinned_garment_is_inspected_as_a_garment(tmp_path):
    file = cached_demo_assets() / "tutorial/ana.usdc"
    found = json.loads(drapefarm("inspect", file, "--parts", "skirt", "--picture", tmp_path / "a.png", "--json").stdout)
    assert found["as a garment"]["simulated vertices"] == len(demo_mesh("garments/slim_skirt.obj")[0])


def job_for(path):
    said = []
    return FolderScan(path, path.with_name("job.yaml"), said.append).job(), said


def test_parts_are_told_apart_by_their_shapes_whatever_their_names(tmp_path):
    skin = demo_mesh("bodies/slim.glb")
    back, top = skin[0][:, 2].min() - 0.02, skin[0][:, 1].max()
    skull = skin[0][skin[0][:, 1] > top - 0.1]
    ball = capsule(0.05, 0.3)
    cards = (
        sheet([0, -0.2, 0], [0.015, 0, 0], 0.015, [x, top - 0.05, skull[:, 2].min() - 0.005])
        for x in np.arange(-4, 4) / 50
    )
    objects = {
        "a": sheet([0, -0.7, 0], [0.3, 0, 0], 0.05, [-0.15, 1.35, back])[:2],
        "b": skin,
        "c": (ball[0] + [0, 1.1, 0.2], ball[1]),
        "d": demo_mesh("garments/slim_shirt.obj"),
        "Hair": together(*(card[:2] for card in cards)),
    }
    job, _ = job_for(write_objects(tmp_path / "ana.obj", objects))
    assert job["characters"]["ana"]["parts"] == ["b", "c"]
    assert job["garments"]["ana_a"]["constraints"] == [{"type": "pin", "where": {"top": 0.012}}]
    assert "constraints" not in job["garments"]["ana_d"]
    assert job["grooms"] == {"ana_Hair": {"cards": "ana.obj", "parts": ["Hair"]}}


def test_armour_stays_with_the_body_and_the_warning_says_how_to_change_that(tmp_path):
    objects = {"skin": demo_mesh("bodies/slim.glb"), "ChestPlate": demo_mesh("garments/slim_shirt.obj")}
    file = write_objects(tmp_path / "ana.obj", objects)
    (warning,) = dressed_parts(read_mesh(file, "a mesh")).warnings
    assert "'ChestPlate' is taken for rigid armour" in warning
    assert "`parts`" in warning
    with pytest.raises(FarmError, match="no object, loose piece or material of it is taken for cloth"):
        job_for(file)


def test_an_outfit_alone_is_no_dressed_character(tmp_path):
    objects = {name: demo_mesh(f"garments/slim_{name}.obj") for name in ("shirt", "skirt")}
    assert not dressed_parts(read_mesh(write_objects(tmp_path / "outfit.obj", objects), "a mesh")).is_dressed


def test_a_sloping_waistband_is_pinned_all_round(tmp_path):
    points, triangles = demo_mesh("garments/slim_skirt.obj")
    waist = points[:, 1] > points[:, 1].max() - 1e-4
    sloping = points + np.outer(0.2 * points[:, 2], [0, 1, 0])
    objects = {"skin": demo_mesh("bodies/slim.glb"), "skirt": (sloping, triangles)}
    (pin,) = job_for(write_objects(tmp_path / "ana.obj", objects))[0]["garments"]["ana_skirt"]["constraints"]
    assert np.ptp(sloping[waist, 1]) < pin["where"]["top"] < np.ptp(sloping[waist, 1]) + 0.02


def test_a_dressed_file_with_no_animation_takes_the_built_in_walk(tmp_path):
    file = shutil.copy(cached_demo_assets() / "tutorial/ana.usdc", tmp_path / "ana.usdc")
    assert job_for(file)[0]["shots"] == {"walk": {"cast": {"ana": {"animation": BUILT_IN_WALK}}}}
    assert len(body_in(file).source.points) == len(demo_mesh("bodies/slim.glb")[0])


def test_a_knight_walks_in_his_cape_without_his_weapons(shared_data):
    job, _ = job_for(shared_data / "wild/characters/gltf/Knight.glb")
    assert [each["parts"] for each in job["garments"].values()] == [["Knight_Cape"]]
    assert job["shots"] == {"Walking_A": {"cast": {"Knight": {"animation": "Knight.glb#Walking_A"}}}}
    assert all(name.startswith("Knight_") for name in job["characters"]["Knight"]["parts"])


def test_a_garment_stands_in_for_the_skin_that_was_deleted_under_it(tmp_path):
    (points, triangles), shirt = demo_mesh("bodies/slim.glb"), demo_mesh("garments/slim_shirt.obj")
    is_hidden = (KDTree(shirt[0]).query(points)[0] < 0.06) & (points[:, 1] > shirt[0][:, 1].min() + 0.02)
    objects = {"skin": (points, triangles[~is_hidden[triangles].all(axis=1)]), "Top": shirt}
    dressed = dressed_parts(read_mesh(file := write_objects(tmp_path / "ana.obj", objects), "a mesh"))
    assert (dressed.body, dressed.garments) == (("skin", "Top"), (("Top",),))
    body = load_body(file, parts=dressed.body, worn=dressed.worn)
    assert list(body.source.groups) == ["skin"]
    trunk = shirt[0][(np.abs(shirt[0][:, 0]) < 0.1) & (np.abs(shirt[0][:, 1] - np.median(shirt[0][:, 1])) < 0.05)]
    assert np.median(Scalp(body).heights(trunk)) == pytest.approx(0.012, abs=0.003)
    np.testing.assert_allclose(body.pose_from_source(body.source.points).points, body.points, atol=1e-6)


def guess_for(folder, objects):
    return dressed_parts(read_mesh(write_objects(folder / "ana.obj", objects), "a mesh"))


def test_a_garment_that_is_a_loose_piece_of_the_bodys_object_is_simulated_and_leaves_the_body(tmp_path):
    skin, shirt = demo_mesh("bodies/slim.glb"), demo_mesh("garments/slim_shirt.obj")
    dressed = guess_for(tmp_path, {"ana": together(skin, shirt)})
    assert dressed == (("ana",), (("ana#2",),), (), (), True)
    assert len(load_garment(tmp_path / "ana.obj", parts=["ana#2"]).triangles) == len(shirt[1])
    assert len(load_body(tmp_path / "ana.obj", worn=dressed.worn).source.counts) == len(skin[1])


def painted(trunk, thighs):
    """The body, with materials of these names on its trunk and its thighs."""
    points, triangles = demo_mesh("bodies/slim.glb")
    x, y, _ = points[triangles].mean(axis=1).T
    on_trunk, on_thighs = ((np.abs(x) < 0.22) & (y > low) & (y < high) for low, high in ((1.0, 1.35), (0.5, 0.95)))
    masks = {"Skin": ~on_trunk & ~on_thighs, trunk: on_trunk, thighs: on_thighs}
    return {f"ana@{name}": (points, triangles[mask]) for name, mask in masks.items()}


def test_colours_on_the_skin_stand_in_for_it_unless_something_else_is_named_as_cloth(tmp_path):
    dressed = guess_for(tmp_path, painted("Red", "Blue"))
    assert (dressed.body, dressed.worn) == (("ana", "Red", "Blue"), ["Red", "Blue"])
    dressed = guess_for(tmp_path, painted("Shirt", "Blue"))
    assert (dressed.body, dressed.worn) == (("ana", "Shirt"), ["Shirt"])
    assert "'Blue' may be cloth" in dressed.warnings[-1]


def test_a_closed_mesh_is_a_garment_only_if_its_name_says_so(tmp_path):
    points, triangles = demo_mesh("bodies/slim.glb")
    x, y, _ = points[triangles].mean(axis=1).T
    skin, (barrel, faces) = (points, triangles[(np.abs(x) > 0.2) | (y < 0.95) | (y > 1.35)]), capsule(0.16, 0.25)
    trunk = barrel - barrel.mean(axis=0) + [0, 1.15, 0], faces
    assert guess_for(tmp_path, {"skin": skin, "Outfit_Top": trunk}).worn == ["Outfit_Top"]
    assert not guess_for(tmp_path, {"skin": skin, "Body": trunk}).is_dressed


def test_trim_goes_with_its_garment_and_an_alternative_is_left_out(tmp_path):
    points, triangles = demo_mesh("garments/slim_shirt.obj")
    x, y, z = points[triangles].mean(axis=1).T
    objects = {
        "skin": demo_mesh("bodies/slim.glb"),
        "crop": (points, triangles[y > np.quantile(y, 0.3)]),
        "shirt": (points, triangles),
        "Pocket": (points + np.array([0, 0, 0.003]), triangles[(np.hypot(x, y - np.median(y)) < 0.05) & (z > 0)]),
    }
    dressed = guess_for(tmp_path, objects)
    assert (dressed.body, dressed.garments) == (("skin",), (("shirt", "Pocket"),))
    assert "'crop' is in the same place as 'shirt'" in dressed.warnings[0]


def test_a_thick_garment_in_a_file_of_its_own_is_worn_and_is_no_body(tmp_path):
    write_objects(tmp_path / "skirt.obj", {"a": thickened("garments/slim_skirt.obj")})
    write_objects(tmp_path / "ana.obj", {"a": demo_mesh("bodies/slim.glb")})
    assert job_for(tmp_path)[0]["characters"]["skirt"]["body"].endswith("ana.obj")


@pytest.mark.parametrize(("half_width", "pins"), [(1, 0), (0.15, 1)], ids=["jacket", "waistcoat"])
def test_sleeves_hold_up_a_garment_that_is_open_in_front(tmp_path, half_width, pins):
    points, triangles = demo_mesh("garments/slim_shirt.obj")
    x, _, z = points[triangles].mean(axis=1).T
    file = write_objects(
        tmp_path / "a.obj", {"a": (points, triangles[((abs(x) > 0.1) | (z < -0.03)) & (abs(x) < half_width)])}
    )
    assert len(pins_for(load_garment(file), load_body(cached_demo_assets() / "bodies/slim.glb"))) == pins


def test_a_frill_that_was_merged_into_the_body_goes_with_its_skirt(tmp_path):
    points, triangles = skirt = demo_mesh("garments/slim_skirt.obj")
    frill = points * [0.97, 1, 0.97], triangles[points[triangles, 1].min(axis=1) > points[:, 1].max() - 0.1]
    dressed = guess_for(tmp_path, {"ana": together(demo_mesh("bodies/slim.glb"), frill), "skirt": skirt})
    assert dressed.garments == (("skirt", "ana#2"),)


def test_a_garment_stands_in_though_some_of_it_has_skin_under_it(tmp_path):
    points, triangles = demo_mesh("bodies/slim.glb")
    x, y, _ = points[triangles].mean(axis=1).T
    dress = together(demo_mesh("garments/slim_shirt.obj"), demo_mesh("garments/slim_skirt.obj"))
    skin = points, triangles[(np.abs(x) > 0.4) | (y < 0.9) | (y > 1.42)]
    assert guess_for(tmp_path, {"skin": skin, "dress": dress}).body == ("skin", "dress")


def test_colours_on_a_body_stay_skinned_if_the_folder_has_a_garment_for_it(tmp_path):
    write_objects(tmp_path / "ana.obj", painted("Red", "Blue"))
    assert job_for(tmp_path)[0]["characters"]["ana"]["wears"] == ["ana_Red", "ana_Blue"]
    write_objects(tmp_path / "skirt.obj", {"a": demo_mesh("garments/slim_skirt.obj")})
    (character,) = job_for(tmp_path)[0]["characters"].values()
    assert (character["wears"], character.get("parts")) == (["skirt"], None)


def without_trunk():
    points, triangles = demo_mesh("bodies/slim.glb")
    is_hidden = KDTree(demo_mesh("garments/slim_shirt.obj")[0]).query(points)[0] < 0.06
    return points, triangles[~is_hidden[triangles].all(axis=1)]


def thickened(name):
    thick = RenderMesh(read_mesh(cached_demo_assets() / name, "a mesh"), lambda points: points).thickened(0.003).source
    return thick.points, thick.corners[triangulate(thick.points, thick.counts, thick.corners)]


def test_a_lined_jacket_stands_in_only_where_there_is_no_skin_under_it(tmp_path):
    jacket = thickened("garments/slim_shirt.obj")
    assert guess_for(tmp_path, {"skin": without_trunk(), "Jacket": jacket}).body == ("skin", "Jacket")
    assert guess_for(tmp_path, {"skin": demo_mesh("bodies/slim.glb"), "Jacket": jacket}).body == ("skin",)


def test_an_empty_shell_round_the_trunk_is_a_garment_unless_it_was_cut_from_the_skin(tmp_path):
    dressed = guess_for(tmp_path, {"a": without_trunk(), "look": demo_mesh("garments/slim_shirt.obj")})
    assert (dressed.body, dressed.worn) == (("a", "look"), ["look"])
    points, triangles = demo_mesh("bodies/slim.glb")
    x, y, _ = points[triangles].mean(axis=1).T
    on_trunk = (np.abs(x) < 0.22) & (y > 1.0) & (y < 1.35)
    assert not guess_for(tmp_path, {"a": (points, triangles[~on_trunk]), "b": (points, triangles[on_trunk])}).is_dressed


@pytest.mark.parametrize(("radius", "worn"), [(0.15, ["ana~3"]), (0.121, [])], ids=["hems", "smooth"])
def test_clothes_on_the_skins_own_surface_are_found_by_their_hems(tmp_path, radius, worn):
    """A column with UV seams at 0.9 m and 1.3 m, between which it is wider."""
    step = 0.03 - (radius - 0.12)  # so that the surface is either stepped or nearly straight
    radii = [1e-4, 0.12, 0.12, 0.12, radius, radius, radius, 0.12, 0.12, 0.12, 1e-4]
    points, triangles = tube(radii, [0, 0, 0.45, 0.9 - step, 0.9, 1.1, 1.3, 1.3 + step, 1.5, 1.7, 1.7])
    mesh = read_mesh(write_objects(tmp_path / "ana.obj", {"ana": (points, triangles)}), "a mesh")
    y = points[triangles, 1].mean(axis=1)
    shell = np.digitize(y, [0.45, 0.9 + 1e-6, 1.3 - 1e-6])
    mesh = replace(mesh, uvs=np.column_stack([shell.repeat(3), mesh.points[mesh.corners, 1]]))
    assert dressed_parts(mesh).worn == worn
    chosen = with_subsets(mesh, ["ana~3", "ana~1+4", "ana~5"]).groups
    assert {name: set(shell[faces]) for name, faces in chosen.items() if "~" in name} == {
        "ana~3": {2},
        "ana~1+4": {0, 3},
    }


def test_a_nearly_closed_suit_is_worn_by_the_body_that_it_lies_on(tmp_path):
    points, triangles = demo_mesh("bodies/slim.glb")
    y = points[triangles, 1].mean(axis=1)
    suit = points + 0.006 * vertex_normals(points, triangles), triangles[(y > 0.12) & (y < 1.42)]
    write_objects(tmp_path / "ana.obj", {"a": (points, triangles)})
    assert is_a_body(read_mesh(write_objects(tmp_path / "suit.obj", {"a": suit}), "a mesh"))
    assert job_for(tmp_path)[0]["characters"]["suit"]["body"].endswith("ana.obj")


def test_a_small_piece_that_no_cloth_carries_is_pinned_whole(tmp_path):
    shirt, body = demo_mesh("garments/slim_shirt.obj"), load_body(cached_demo_assets() / "bodies/slim.glb")
    band, faces = tube([0.06] * 3, [0.2, 0.22, 0.24])
    shin = body.points[body.in_regions(["left_shin"])].mean(axis=0) * [1, 0, 1]
    garment = load_garment(write_objects(tmp_path / "a.obj", {"a": together(shirt, (band + shin, faces))}))
    (pin,) = pins_for(garment, body)
    assert pin["where"]["vertices"] == list(range(len(shirt[0]), len(shirt[0]) + len(band)))


def test_a_coat_over_other_clothes_stands_in_if_the_body_has_no_trunk(tmp_path):
    (points, triangles), (shirt, faces) = demo_mesh("bodies/slim.glb"), demo_mesh("garments/slim_shirt.obj")
    y = points[triangles, 1].mean(axis=1)
    objects = {
        "skin": (points, triangles[(y < 0.75) | (y > 1.42)]),
        "Coat": (shirt + 0.01 * vertex_normals(shirt, faces), faces),
        "Vest": (shirt, faces[shirt[faces, 1].min(axis=1) > np.quantile(shirt[:, 1], 0.3)]),
    }
    assert "Coat" in guess_for(tmp_path, objects).body


def test_a_character_whose_rig_has_no_wrists_is_a_body():
    mesh = read_mesh(cached_demo_assets() / "bodies/slim.glb", "a mesh")
    names = tuple(re.sub("hand|wrist", "Thumb", name, flags=re.I) for name in mesh.skin.skeleton.names)
    assert names != mesh.skin.skeleton.names
    mesh = replace(mesh, skin=replace(mesh.skin, skeleton=replace(mesh.skin.skeleton, names=names)))
    y = mesh.points[mesh.corners[np.cumsum(mesh.counts) - 1], 1]
    open_mesh = mesh.with_polygons(y % 0.1 < 0.07)
    assert is_a_body(replace(open_mesh, points=open_mesh.points * [1, 1, 4]))  # too stout to be told by its shape
