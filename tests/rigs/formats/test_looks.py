"""A cache has the look of its source, whatever the two formats."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pxr import Usd, UsdGeom, UsdShade, UsdUtils, UsdValidation
from scipy.spatial.transform import Rotation

from rigs import CACHE_FORMATS, open_cache, read_cache
from rigs.formats.contents.look import AuthoredNormals
from rigs.formats.contents.normals import NormalDeformer
from rigs.formats.contents.render_objects import RenderObjects
from rigs.formats.loading.meshes import read_curves, read_mesh
from rigs.formats.obj.decimals import decimal_records
from rigs.garment.render_mesh import RenderMesh

TURN = Rotation.from_rotvec([0.3, 0.9, -0.4]).as_matrix()
ROOF = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 1], [1, 1, 0], [2, 0, 1], [2, 0, 0]], float)
SLOPES = np.repeat([[-1, 1, 0], [1, 1, 0]], 4, axis=0) / 2**0.5
QUADS = np.array([0, 1, 2, 3, 3, 2, 4, 5])
GEOMETRY = """
    point3f[] points = [(0,0,0), (0,0,1), (1,1,1), (1,1,0), (2,0,1), (2,0,0)]
    int[] faceVertexCounts = [4, 4]
    int[] faceVertexIndices = [0, 1, 2, 3, 3, 2, 4, 5]
    texCoord2f[] primvars:st = [(0,0), (0,1), (0.5,1), (0.5,0), (1,1), (1,0)] (interpolation = "vertex")
"""
STAGE = f"""#usda 1.0
(metersPerUnit = 1)
def Xform "hero" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
    rel material:binding = </mtl/wool>
    string primvars:asset = "hero"
    def Mesh "coat" {{
        {GEOMETRY}
        texCoord2f[] primvars:detail = [(0,0), (0,2), (2,2), (2,0)] (interpolation = "faceVarying")
        int[] primvars:detail:indices = [0, 1, 2, 3, 0, 1, 2, 3]
        color3f[] primvars:dye = [(1,0,0), (0,0,1)] (interpolation = "uniform")
        float[] primvars:wear = [0, 0.125, 0.25, 0.375, 0.5, 0.625] (interpolation = "vertex")
        int[] creaseIndices = [2, 3]
        int[] creaseLengths = [2]
        float[] creaseSharpnesses = [4]
        def GeomSubset "back" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
            uniform token familyName = "materialBind"
            int[] indices = [1]
            rel material:binding = </mtl/silk>
        }}
    }}
    def Mesh "buckle" {{
        {GEOMETRY}
        double3 xformOp:translate = (0, 5, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
        uniform token subdivisionScheme = "none"
        normal3f[] normals = [(-1, 1, 0), (1, 1, 0)] (interpolation = "uniform")
    }}
    def BasisCurves "fringe" {{
        uniform token type = "linear"
        int[] curveVertexCounts = [2, 2]
        point3f[] points = [(0,0,0), (0,1,0), (1,0,0), (1,1,0)]
        float[] primvars:age = [3, 4] (interpolation = "uniform")
    }}
}}
def Scope "mtl" {{
    def Material "silk" {{}}
    def Material "wool" {{
        token outputs:surface.connect = </mtl/wool/preview.outputs:surface>
        def Shader "preview" {{
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = </mtl/shared_image.outputs:rgb>
            token outputs:surface
        }}
    }}
    def Shader "shared_image" {{
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./maps/weave.png@
        float2 inputs:st.connect = </mtl/uvs.outputs:result>
        float3 outputs:rgb
    }}
    def Shader "uvs" {{
        uniform token info:id = "UsdPrimvarReader_float2"
        token inputs:varname = "detail"
        float2 outputs:result
    }}
}}
"""
OBJ = """mtllib my coat.mtl
o left
v 0 0 0\nv 0 0 1\nv 1 1 1\nv 1 1 0
vt 0 0\nvn 0 1 0
usemtl wool
f 1/1/1 2/1/1 3/1/1 4/1/1
o right
v 1 1 0\nv 1 1 1\nv 2 0 1\nv 2 0 0
usemtl silk
f 5/1 6/1 7/1 8/1
"""


def png():
    Image.new("RGB", (2, 2), "red").save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.fixture
def stage_file(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/weave.png").write_bytes(png())
    (path := tmp_path / "hero.usda").write_text(STAGE)
    return path


def gltf_file(folder, nodes):
    arrays = [ROOF[:3], np.tile([0, 1, 0], (3, 1)), ROOF[:3, 1:] / 4, np.eye(3)]
    uris = ["data:;base64," + base64.b64encode(each.astype("<f4").tobytes()).decode() for each in arrays]
    transform = {"KHR_texture_transform": {"offset": [0.1, 0.2], "rotation": 0.5, "scale": [2, 3], "texCoord": 1}}
    attributes = {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2, "TEXCOORD_1": 2, "COLOR_0": 3}
    document = {
        "buffers": [{"uri": uri} for uri in uris],
        "bufferViews": [{"buffer": at, "byteLength": 4 * each.size} for at, each in enumerate(arrays)],
        "accessors": [
            {"bufferView": at, "componentType": 5126, "count": 3, "type": f"VEC{each.shape[1]}"}
            for at, each in enumerate(arrays)
        ],
        "images": [{"uri": "data:image/png;base64," + base64.b64encode(png()).decode(), "name": "weave"}],
        "textures": [{"source": 0}],
        "materials": [
            {"name": "wool", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": transform}}}
        ],
        "meshes": [{"primitives": [{"attributes": attributes, "material": 0}]}],
        "nodes": nodes,
    }
    (path := folder / "coat.gltf").write_text(json.dumps(document))
    return path


def cached(kind, source, folder):
    """A cache of one frame, on which the mesh is turned."""
    (folder := folder / "out").mkdir(exist_ok=True)
    with open_cache(kind, path := folder / f"cape{CACHE_FORMATS[kind]}", source, fps=24, name="cape") as cache:
        cache.write(source.points @ TURN.T)
        cache.write(source.points @ TURN.T)
    return path


def objects_in(path):
    return {each.own.path[-1]: each for each in RenderObjects(read_mesh(path, "a mesh")).objects}


def assignments(own):
    return {material.name: polygons.tolist() for material, polygons in own.materials.items()}


def test_normals_follow_the_mesh_and_keep_hard_edges_and_edits():
    for given in (SLOPES, np.tile([0.6, 0.8, 0], (8, 1))):
        deformer = NormalDeformer(ROOF, np.array([4, 4]), QUADS, AuthoredNormals(given, 100 * ROOF[QUADS]))
        assert np.allclose(deformer(ROOF @ TURN.T + 50)[deformer.index], given @ TURN.T, atol=1e-5)
    deformer = NormalDeformer(ROOF, np.array([4, 4]), QUADS, AuthoredNormals(SLOPES, ROOF[QUADS]))
    steeper = np.repeat([[-2, 1, 0], [2, 1, 0]], 4, axis=0) / 5**0.5
    assert np.allclose(deformer(ROOF * [1, 2, 1])[deformer.index], steeper, atol=1e-6)


def test_without_normals_a_split_seam_is_smooth_and_a_backing_keeps_its_side():
    split = NormalDeformer(points := ROOF[QUADS] * [1, 0.2, 1], np.array([4, 4]), np.arange(8), None)
    assert np.allclose(split(points)[split.index[2:6]], [0, 1, 0], atol=1e-6)
    backed = NormalDeformer(points := ROOF[[0, 1, 2, 2, 1, 0]], np.array([3, 3]), np.arange(6), None)
    assert np.allclose(backed(points)[backed.index], SLOPES[0] * np.repeat([[1], [-1]], 3, axis=0), atol=1e-6)


@pytest.mark.parametrize("kind", ["usd", "abc", "obj"])
def test_objects_materials_uvs_and_normals_are_kept(kind, stage_file, tmp_path):
    source = read_mesh(stage_file, "a mesh")
    back = read_mesh(path := cached(kind, source, tmp_path), "a mesh")
    assert np.allclose(back.points, source.points @ TURN.T, atol=1e-5) and np.array_equal(back.corners, source.corners)
    assert np.allclose(back.uvs, source.uvs)
    objects = objects_in(path)
    assert list(objects) == ["coat", "buckle"]
    assert list(map(assignments, objects.values())) in (
        [{"wool": [0], "silk": [1]}, {"wool": [0, 1]}],
        [{"silk": [1], "wool": [0]}, {"wool": [0, 1]}],
    )
    assert np.allclose(back.read_look().normals.normals[8:], SLOPES @ TURN.T, atol=1e-3)


@pytest.mark.parametrize("kind", ["usd", "abc"])
def test_hierarchy_primvars_and_creases_are_kept(kind, stage_file, tmp_path):
    coat = objects_in(cached(kind, read_mesh(stage_file, "a mesh"), tmp_path))["coat"]
    assert (coat.own.path, coat.own.subdivision) == (("cape", "hero", "coat"), "catmullClark")
    assert (sorted(coat.creases.indices), coat.creases.sharpnesses.tolist()) == ([2, 3], [4])
    assert coat.main_uv_set == "st"
    assert coat.primvars["detail"].values.tolist() == [[0, 0], [0, 2], [2, 2], [2, 0]] * 2
    assert coat.primvars["dye"].values.tolist() == [[1, 0, 0]] * 4 + [[0, 0, 1]] * 4
    assert coat.elements(coat.primvars["wear"]).ravel().tolist() == (np.arange(6) / 8).tolist()
    (fringe,) = RenderObjects(read_curves(cached(kind, read_curves(stage_file), tmp_path))).objects
    assert fringe.own.path[-1] == "fringe" and fringe.elements(fringe.primvars["age"]).tolist() == [[3], [4]]


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_usd_material_is_copied_whole_and_a_copy_of_the_cache_has_its_texture(stage_file, tmp_path, is_packed):
    if is_packed:
        UsdUtils.CreateNewUsdzPackage(str(stage_file), str(stage_file := stage_file.with_suffix(".usdz")))
    copy = shutil.copytree(cached("usd", read_mesh(stage_file, "a mesh"), tmp_path).parent, tmp_path / "copy")
    shutil.rmtree(tmp_path / "maps")
    stage = Usd.Stage.Open(str(copy / "cape.usdc"))
    buckle = stage.GetPrimAtPath("/cape/hero/buckle")
    surface = UsdShade.MaterialBindingAPI(buckle).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]
    image = surface.GetInput("diffuseColor").GetConnectedSources()[0][0].source
    assert Path(image.GetInput("file").Get().resolvedPath).read_bytes() == png()
    assert UsdGeom.PrimvarsAPI(buckle).GetPrimvar("asset").Get() == "hero"
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    assert [each.GetMessage() for each in UsdValidation.ValidationContext(validators).Validate(stage)] == []


def test_a_gltf_texture_is_looked_up_at_the_same_place(tmp_path):
    nodes = [{"name": "rig", "children": [1]}, {"name": "Coat.001", "mesh": 0}]
    coat = objects_in(cached("usd", read_mesh(gltf_file(tmp_path, nodes), "a mesh"), tmp_path))["Coat_001"]
    assert coat.own.path == ("cape", "rig", "Coat_001")
    assert np.allclose(coat.primvars["displayColor"].values, np.eye(3))
    texture = next(iter(coat.materials)).textures["diffuseColor"]
    assert texture.image.tiles[0][1].read_bytes() == png() and texture.uv_set == "st1"

    def turned(uvs, angle):
        return uvs @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]

    in_gltf = turned(ROOF[:3, 1:] / 4 * [2, 3], -0.5) + np.array([0.1, 0.2])
    in_usd = turned(coat.primvars["st1"].values * texture.uv_scale, np.radians(texture.uv_rotation))
    assert np.allclose(in_usd + texture.uv_translation, in_gltf * [1, -1] + [0, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["usd", "abc"])
def test_the_order_of_vertices_outranks_the_hierarchy(kind, tmp_path):
    nodes = [{"name": name, "mesh": 0, "translation": [at, 0, 0]} for at, name in enumerate("abcd")]
    nodes[2]["children"] = [3]
    source = read_mesh(gltf_file(tmp_path, [*nodes, {"name": "rig", "children": [0, 2]}]), "a mesh")
    path = cached(kind, source, tmp_path)
    assert np.allclose(next(iter(read_cache(path, source))), source.points @ TURN.T)
    paths = ["/".join(each.own.path) for each in RenderObjects(read_mesh(path, "a mesh")).objects]
    assert [each.removesuffix("/cShape") for each in paths] == [
        "cape/rig/a",
        "cape/b",
        "cape/rig_1/c",
        "cape/rig_1/c/d",
    ]


def test_decimals_are_written_as_python_writes_them():
    values = np.random.default_rng(0).normal(size=(200, 3)) * 10.0 ** np.arange(-7, 8, 0.025).reshape(-1, 3)
    values[0] = 1000.0000001, -0.9999999, np.nan
    for decimals in (3, 6):
        lines = (" ".join(["vn", *(f"{each:.{decimals}f}" for each in row)]) + "\n" for row in values)
        assert decimal_records("vn", values, decimals).decode() == "".join(lines)


def test_an_object_that_its_transform_mirrors_is_double_sided(stage_file):
    assert not objects_in(stage_file)["buckle"].own.is_double_sided
    (mirrored := stage_file.with_stem("mirrored")).write_text(
        STAGE.replace("translate", "scale").replace("(0, 5, 0)", "(-1, 1, 1)")
    )
    assert objects_in(mirrored)["buckle"].own.is_double_sided


def test_an_objs_library_is_read_and_written(stage_file, tmp_path):
    (tmp_path / "coat.obj").write_text(OBJ)
    library = "newmtl wool\nmap_Kd -s 2 3 1 maps\\weave.png\nnewmtl silk\nKd 0 0.5 1\nmap_Kd C:\\gone.png\n"
    (tmp_path / "my coat.mtl").write_text(library)
    source = read_mesh(tmp_path / "coat.obj", "a mesh")
    (warning,) = RenderObjects(source).warnings
    assert "gone.png is missing" in warning
    wool, silk = read_mesh(cached("obj", source, tmp_path), "a mesh").read_look().materials
    texture = wool.textures["diffuseColor"]
    assert (texture.image.tiles[0][1].read_bytes(), texture.uv_scale) == (png(), (2, 3))
    assert (silk.values["diffuseColor"], silk.textures) == ((0, 0.5, 1), {})


def test_a_look_that_cannot_be_read_is_a_warning_and_pc2_never_reads_it(tmp_path):
    (tmp_path / "coat.obj").write_text(OBJ.replace("/1/1", "/1/7"))
    source = read_mesh(tmp_path / "coat.obj", "a mesh")
    with open_cache("pc2", tmp_path / "a.pc2", source, fps=24) as cache:
        assert not cache.warnings
    with open_cache("usd", tmp_path / "a.usdc", source, fps=24) as cache:
        assert "uses normal 7" in cache.warnings[0]


def test_parts_subdivision_and_thickness_keep_the_look(stage_file):
    (buckle,) = RenderObjects(read_mesh(stage_file, "a mesh", ["buckle"])).objects
    assert buckle.own.path == ("hero", "buckle") and assignments(buckle) == {"wool": [0, 1]}
    coat = RenderMesh(read_mesh(stage_file, "a mesh", ["coat"]), np.asarray)
    for finer in (coat.subdivided("loop"), coat.subdivided("catmull_clark").thickened(0.01)):
        (own,), mesh = RenderObjects(finer.source).objects, finer.source
        is_back = np.add.reduceat(mesh.points[mesh.corners, 0] - 1, np.cumsum(mesh.counts) - mesh.counts) > 0
        assert assignments(own)["silk"] == np.flatnonzero(is_back).tolist()
        assert np.array_equal(own.primvars["dye"].values[:, 2] > 0.5, np.repeat(is_back, mesh.counts))
        assert np.allclose(own.primvars["st"].values, mesh.uvs)
