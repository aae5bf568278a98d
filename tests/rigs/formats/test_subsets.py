import pytest

from rigs import InputError
from rigs.formats.loading.meshes import read_mesh


def triangle(x, y=0):
    """With vertices of its own, as flat shading leaves a face. It shares an edge with one of the opposite `y`."""
    return f"v {x} 0 0\nv {x + 1} 0 0\nv {x} {y or 1} 0\nf -3 -2 -1\n"


FILE = f"o A\nusemtl Red\n{triangle(0)}{triangle(5)}usemtl Blue\n{triangle(0, -1)}o B\nusemtl Red\n{triangle(9)}"


@pytest.mark.parametrize(
    ("part", "lefts"),
    [("A@Red", [0, 5]), ("A#1", [0, 0]), ("A#2", [5]), ("Red#3", [9]), ("A@Red#1", [0]), ("B@Red", [9])],
)
def test_parts_may_name_a_material_or_a_piece_of_an_object(save, part, lefts):
    mesh = read_mesh(save("a.obj", FILE), "a mesh", [part])
    assert mesh.points[mesh.corners[::3], 0].tolist() == lefts


@pytest.mark.parametrize("part", ["A#3", "A#0", "B@Blue", "C#1"])
def test_a_subset_that_is_not_there_is_refused(save, part):
    with pytest.raises(InputError, match=f"no object, group or material called '{part}'"):
        read_mesh(save("a.obj", FILE), "a mesh", [part])
