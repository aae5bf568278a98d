"""Contact planes must move smoothly with the cloth, or it twitches."""

import numpy as np

from solver import Garment
from solver.cloth.body_contact import BodyContact
from solver.cloth.cloth_mesh import join
from solver.collision.collider import MeshCollider
from solver.kernels.simd import as_vectors
from solver.kernels.thread_pool import ThreadPool
from tests.solver.shapes import COTTON, box, sheet, tube


def test_the_gap_to_a_plane_has_no_jump_round_a_sharp_edge():
    """A tube of cloth, with vertices 0.4 mm apart around it, encloses an edge of a thin table."""
    points, triangles = tube(np.full(20, 0.012), np.linspace(-0.14, 0.14, 20), around := 200)
    points = points[:, [0, 2, 1]] + [0.15, 0, 0]
    mesh = join([Garment(points=points, triangles=triangles, fabric=COTTON)], np.zeros(3))
    table, faces = box([0.3, 0.01, 0.3])
    collider, contact = MeshCollider(table, faces, np.empty(0, int), 0.012), BodyContact(mesh, ThreadPool())
    collider.begin_frame(table, table)
    collider.begin_step(0.0, 1.0)
    planes, rows = contact.no_planes(), as_vectors(mesh.rest)
    contact.find(planes, collider.skin, rows, rows, np.zeros(3))

    nearest, vertices, gaps = planes[::2], contact._clusters["vertex"], np.zeros(len(rows))
    gaps[vertices] = np.einsum("pil,pli->pl", nearest["normal"], mesh.rest[vertices]) - nearest["level"]
    is_outside = (points[:, 1] > 0.003) | (points[:, 0] > 0.158)
    steps = np.diff(np.where(is_outside, gaps[mesh.row_of], np.nan).reshape(-1, around))
    assert np.nanmax(np.abs(steps)) < 0.001


def test_cloth_that_slides_over_a_thin_coarse_plate_never_takes_its_far_side():
    points, triangles, _ = sheet([0.3, 0, 0], [0, -0.03, 0], 0.004, corner=(-0.15, -0.01, 0))
    mesh = join([Garment(points=points, triangles=triangles, fabric=COTTON)], np.zeros(3))
    blade, faces = box([0.5, 0.05, 0.002])
    collider, contact = MeshCollider(blade, faces, np.empty(0, int)), BodyContact(mesh, ThreadPool())
    collider.begin_frame(blade, blade)
    collider.begin_step(0.0, 1.0)
    planes = contact.no_planes()
    for place in ([0, 0, 0.015], [0, 0, 0.005], [0.002, 0, 0.003], [0.01, 0, 0.002]):
        rows = as_vectors(mesh.rest + place)
        contact.find(planes, collider.skin, rows, rows, np.zeros(3))
        assert planes[::2]["normal"][:, 2].min() > 0
