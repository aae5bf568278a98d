"""The layer of overs on a studio's own stage, and what a published version carries."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel, UsdUtils

import rigs
from rigs.formats.contents.space import Space
from rigs.formats.loading.meshes import read_mesh
from rigs.formats.usd.authoring import define_mesh, set_metadata, vectors
from solver.geometry.measures import vertex_normals
from tests.farm.scenes import dress_form, skirt, still
from tests.farm.sim.hair.wigs import strands

CM = Space("cm", "z")
FROM_USD = (
    "characters.form.body=asset.usda",
    "garments.skirt.mesh=asset.usda",
    "garments.skirt.parts=[skirt]",
    "output.caches=[layer, pc2]",
    "output.body=false",
)


def write_asset(folder, *, as_one_mesh=False):
    """The form and its skirt, skinned to one joint, in centimetres with Z up."""
    set_metadata(stage := Usd.Stage.CreateNew(str(folder / "asset.usda")), CM, 24, 0)
    stage.SetDefaultPrim(UsdSkel.Root.Define(stage, "/asset").GetPrim())
    skeleton = UsdSkel.Skeleton.Define(stage, "/asset/rig")
    skeleton.CreateJointsAttr(["root"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)])
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)])
    UsdSkel.BindingAPI.Apply(stage.GetDefaultPrim()).CreateSkeletonRel().AddTarget(skeleton.GetPath())
    (body, skin), (cloth, faces) = meshes = dress_form(), skirt()
    joined = {"all": (np.vstack([body, cloth]), np.vstack([skin, faces + len(body)]))}
    for name, (points, triangles) in (
        joined if as_one_mesh else dict(zip(("body", "skirt"), meshes, strict=True))
    ).items():
        mesh = define_mesh(
            stage, f"/asset/{name}", rigs.SourceMesh(folder, points, np.full(len(triangles), 3), triangles.ravel())
        )
        mesh.CreatePointsAttr(vectors(CM.to_file(points)))
        mesh.CreateNormalsAttr(vectors(vertex_normals(CM.to_file(points), triangles)))
        binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
        binding.CreateJointIndicesPrimvar(True, 1).Set([0])
        binding.CreateJointWeightsPrimvar(True, 1).Set([1])
    if as_one_mesh:
        UsdGeom.Subset.CreateGeomSubset(mesh, "skirt", "face", [*range(len(skin), len(triangles))])
    stage.Save()


def write_shot(folder):
    """The asset, as an instance under a transform that turns, with its joint moving too. A frame is 2 time codes."""
    set_metadata(stage := Usd.Stage.CreateNew(str(folder / "shot.usda")), CM, 24, 2002)
    stage.SetTimeCodesPerSecond(48)
    stage.SetEndTimeCode(2010)
    turn = UsdGeom.Xform.Define(stage, "/world").AddRotateZOp()
    rigged = stage.CreateClassPrim("/rigged")
    rigged.GetReferences().AddReference("./asset.usda")
    animation = UsdSkel.Animation.Define(stage, "/rigged/anim")
    animation.CreateJointsAttr(["root"])
    UsdSkel.BindingAPI.Apply(stage.GetPrimAtPath("/rigged/rig")).CreateAnimationSourceRel().AddTarget("/rigged/anim")
    for step, code in enumerate((2002, 2010)):
        turn.Set(20 + 10 * step, code)
        animation.SetTransforms([Gf.Matrix4d(1).SetTranslate((30 + 4 * step, 0, 0))], code)
    (hero := stage.DefinePrim("/world/hero")).GetReferences().AddInternalReference("/rigged")
    hero.SetInstanceable(True)
    stage.Save()


def over(layer, stage):
    """A stage that has the two as its sublayers."""
    root = Sdf.Layer.CreateNew(str(stage.with_name("lighting.usda")))
    set_metadata(Usd.Stage.Open(root), CM, 24, 1001)
    root.subLayerPaths = [str(layer), str(stage)]
    root.Save()
    return stage.with_name("lighting.usda")


def test_one_sublayer_gives_a_shot_its_cloth_and_changes_nothing_else(shoot, job):
    write_asset(job.parent), write_shot(job.parent)
    shot = shoot(
        5, *FROM_USD, "shots.sway.cast.form.animation=shot.usda", "shots.sway.frames=1-5", clip={"frames": "1001-1005"}
    )
    assert not [line for line in shot.sim.warnings if "the layer is" in line]
    lighting = over(job.parent / "out/caches/sway/sway.layer.usda", job.parent / "shot.usda")
    source = rigs.load_garment(job.parent / "asset.usda", parts=["skirt"]).source
    np.testing.assert_allclose(CM.to_file([*rigs.read_cache(lighting, source)]), shot.cloth, atol=1e-3)
    stage = Usd.Stage.Open(str(lighting))
    mesh = UsdGeom.Mesh(stage.GetPrimAtPath("/world/hero/skirt"))
    before, points, after = (np.array(mesh.GetPointsAttr().Get(frame)) for frame in (1002, 1003, 1004))
    np.testing.assert_allclose(mesh.GetVelocitiesAttr().Get(1003), 12 * (after - before), atol=1e-2)
    np.testing.assert_allclose(mesh.GetNormalsAttr().Get(1003), vertex_normals(points, skirt()[1]), atol=1e-3)
    layer = Sdf.Layer.FindOrOpen(shot.sim.caches["_layer"]["layer"])
    (spec,) = layer.GetPrimAtPath("/world/hero").nameChildren
    moving = {each.name for each in spec.attributes if layer.GetNumTimeSamplesForPath(each.path)}
    assert (spec.specifier, moving) == (Sdf.SpecifierOver, {"points", "velocities", "normals", "extent"})
    assert all("skel:" in each.name for each in spec.properties if each.name not in moving)


def test_cloth_that_is_part_of_the_bodys_mesh_shares_its_over(shoot, job):
    write_asset(job.parent, as_one_mesh=True), write_shot(job.parent)
    shot = shoot(5, *FROM_USD, "shots.sway.cast.form.animation=shot.usda", "shots.sway.frames=1001-1005")
    lighting = over(shot.sim.caches["_layer"]["layer"], job.parent / "shot.usda")
    whole, count = read_mesh(job.parent / "asset.usda", "a mesh").in_space(CM), len(dress_form()[0])
    layered, animated = (CM.to_file([*rigs.read_cache(each, whole)]) for each in (lighting, job.parent / "shot.usda"))
    np.testing.assert_allclose(layered[:, count:], shot.cloth[:, count:], atol=1e-3)
    np.testing.assert_allclose(layered[:, :count], animated[:, :count], atol=0.05)


def test_curves_have_overs_too_with_handles_and_subframes(shoot, job):
    set_metadata(stage := Usd.Stage.CreateNew(str(job.parent / "bob.usda")), Space(), 24, 0)
    curves, points = UsdGeom.BasisCurves.Define(stage, "/groom/bob"), np.array(strands())
    curves.AddTranslateOp().Set((0, 1, 0))
    curves.CreateTypeAttr("linear")
    curves.CreateCurveVertexCountsAttr([points.shape[1]] * len(points))
    curves.CreatePointsAttr(vectors(points.reshape(-1, 3) - [0, 1, 0]))
    stage.Save()
    output = "output={caches: [layer, pc2], handles: 6, subframes: 2}"
    shot = shoot(3, "grooms.bob.curves=bob.usda", "characters.form.wears=bob", output)
    layer = Usd.Stage.Open(shot.sim.caches["_layer"]["layer"])
    points = layer.GetPrimAtPath("/groom/bob").GetAttribute("points")
    assert points.GetTimeSamples() == np.arange(-5, 9.5, 0.5).tolist()
    np.testing.assert_allclose(
        np.add([*map(points.Get, points.GetTimeSamples())], [0, 1, 0]), shot.of("bob"), atol=1e-6
    )


def test_a_mirrored_characters_single_sided_mesh_is_cached_double_sided(shoot, job):
    write_asset(job.parent)
    (asset := job.parent / "asset.usda").write_text(asset.read_text().replace("doubleSided = 1", "doubleSided = 0"))
    for x in (1, -1):
        sim = shoot(still(2) * [x, 1, 1], *FROM_USD[1:3], "output.caches=[usd]").sim
        (own,) = read_mesh(Path(sim.caches["skirt"]["usd"]), "a cache").read_look().objects
        assert own.is_double_sided == (x < 0)


def test_a_mesh_that_is_not_from_usd_is_left_out_with_a_warning(shoot):
    sim = shoot(2, "output.caches=[layer]").sim
    assert not sim.caches and any("the layer is without skirt" in line for line in sim.warnings)


def test_a_published_version_has_its_textures_and_a_new_texture_makes_a_new_version(shoot, job):
    folder = job.parent
    (folder / "skirt.obj").write_text("mtllib skirt.mtl\nusemtl wool\n" + (folder / "skirt.obj").read_text())
    (folder / "skirt.mtl").write_text("newmtl wool\nmap_Kd weave.png\n")
    for version, size in enumerate((2, 9), 1):
        Image.new("RGB", (size, size)).save(folder / "weave.png")
        sim = shoot(2, "output.caches=[usd]", "output.publish=cfx/{shot}/v{version}").sim
        assert sim.published["version"] == version
    assert "cloth" in sim.reused_stages
    assert [Path(each).resolve() for each in UsdUtils.ComputeAllDependencies(sim.stage)[1]] == [folder / "weave.png"]
    (folder / "weave.png").unlink()
    copy = shutil.move(folder / "cfx/sway/v001", folder / "elsewhere")
    _, (texture,), missing = UsdUtils.ComputeAllDependencies(str(copy / "sway.usda"))
    assert not missing and Image.open(texture).size == (2, 2)
