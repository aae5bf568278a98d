"""Write baked bones, their takes and their skinned meshes as UsdSkel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdSkel, Vt

from rigs.formats.contents.baked_bones import BakedBones, SkinnedMesh, continuous_quaternions, scales_of
from rigs.formats.contents.render_objects import RenderObjects, unused_names
from rigs.formats.contents.space import UNITS, Space
from rigs.formats.usd.authoring import as_os_error, integers, set_metadata, valid_name, vectors
from rigs.formats.usd.look_writer import define_objects
from rigs.formats.usd.samples import set_normals


def write_usd_bones(path: Path, baked: BakedBones, space: Space) -> None:
    """Each take is a SkelAnimation, and the root's variant set `take` chooses the one that plays."""

    def in_file(world: np.ndarray) -> np.ndarray:
        """World transforms in the file's units and up axis. Each bone keeps its own local axes."""
        transforms = world.copy()
        transforms[..., :3, :] = Space(up=space.up).to_file(world[..., :3, :].mT).mT
        transforms[..., :3, 3] /= UNITS[space.units]
        return transforms

    stage, top = Usd.Stage.Open(Sdf.Layer.CreateAnonymous(".usdc")), Sdf.Path(f"/{valid_name(baked.name)}")
    set_metadata(stage, space, baked.fps, min(take.first_frame for take in baked.takes))
    stage.SetEndTimeCode(max(take.first_frame + len(take.poses) - 1 for take in baked.takes))
    stage.SetDefaultPrim(root := UsdSkel.Root.Define(stage, top).GetPrim())
    joints: list[str] = []
    for name, parent in zip(unused_names([*map(valid_name, baked.bones)]), baked.parents, strict=True):
        joints.append(f"{joints[parent]}/{name}" if joints else name)
    skeleton, rest = UsdSkel.Skeleton.Define(stage, top.AppendChild("bones")), in_file(baked.rest)
    skeleton.CreateJointsAttr(joints)
    skeleton.CreateBindTransformsAttr(Vt.Matrix4dArray.FromNumpy(rest.mT))
    skeleton.CreateRestTransformsAttr(Vt.Matrix4dArray.FromNumpy(baked.local(rest).mT))
    binding, variants = UsdSkel.BindingAPI.Apply(skeleton.GetPrim()), root.GetVariantSets().AddVariantSet("take")
    names = unused_names([valid_name(take.name) for take in baked.takes])
    for name, take in zip(names, baked.takes, strict=True):
        animation = UsdSkel.Animation.Define(stage, skeleton.GetPath().AppendChild(name))
        _set_keys(animation, joints, baked.local(in_file(take.poses)), take.first_frame)
        variants.AddVariant(name)
        variants.SetVariantSelection(name)
        with variants.GetVariantEditContext():
            binding.CreateAnimationSourceRel().AddTarget(animation.GetPath())
    variants.SetVariantSelection(names[0])
    names = unused_names(["bones", *(valid_name(mesh.name) for mesh in baked.meshes)])[1:]
    for name, mesh in zip(names, baked.meshes, strict=True):
        _define_skinned(stage, top.AppendChild(name), path, mesh, space, skeleton)
    with as_os_error(path):
        stage.GetRootLayer().Export(str(path))


def _set_keys(animation: Any, joints: list[str], poses: np.ndarray, first_frame: int) -> None:
    animation.CreateJointsAttr(joints)
    for frame, (pose, turns) in enumerate(zip(poses, continuous_quaternions(poses), strict=True), first_frame):
        animation.CreateTranslationsAttr().Set(vectors(pose[:, :3, 3]), frame)
        animation.CreateRotationsAttr().Set(Vt.QuatfArray.FromNumpy(turns.astype(np.float32)), frame)
        animation.CreateScalesAttr().Set(Vt.Vec3hArray.FromNumpy(scales_of(pose).astype(np.float16)), frame)


def _define_skinned(
    stage: Usd.Stage, root: Sdf.Path, file: Path, mesh: SkinnedMesh, space: Space, skeleton: Any
) -> None:
    objects, points = RenderObjects(source := replace(mesh.source, space=space)), space.to_file(mesh.source.points)
    shapes = define_objects(stage, root, file, source, objects)
    for shape, each, normals in zip(shapes, objects.objects, objects.normals(points), strict=True):
        shape.CreatePointsAttr(own := vectors(points[each.rows]))
        shape.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(own))
        if normals:
            set_normals(shape, normals, Usd.TimeCode.Default())
        binding, width = UsdSkel.BindingAPI.Apply(shape.GetPrim()), mesh.weights.shape[1]
        binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
        binding.CreateJointIndicesPrimvar(False, width).Set(integers(mesh.influences[each.rows].ravel()))
        weights = mesh.weights[each.rows].astype(np.float32).ravel()
        binding.CreateJointWeightsPrimvar(False, width).Set(Vt.FloatArray.FromNumpy(weights))
