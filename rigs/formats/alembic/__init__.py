"""Alembic, through the optional alembic3d package, and the conventions that its reader and its writer share."""

from pathlib import Path
from typing import Any

from rigs.errors import InputError

UNITS_NOTE = "units: "
BASES = {"linear": "kNoBasis", "bezier": "kBezierBasis", "bspline": "kBsplineBasis", "catmullRom": "kCatmullromBasis"}
SCHEMES = {"catmullClark": "catmull-clark", "loop": "loop", "bilinear": "bilinear"}
PARAMETERS = {  # for each type of primvar that Alembic holds, the letters in the names of its classes
    **{"texCoord2f": "V2f", "float2": "V2f", "color3f": "C3f", "color4f": "C4f", "float": "Float", "int": "Int32"},
    **{"point3f": "P3f", "normal3f": "N3f", "vector3f": "V3f", "float3": "V3f"},
}


def import_alembic(path: Path) -> tuple[Any, Any]:
    try:
        import alembic3d
        import imath
    except ImportError:
        remedy = "Install it with `pip install '.[alembic]'` in Drapefarm's folder"
        raise InputError.at(path, "Alembic needs the alembic3d package, which is not installed", remedy) from None
    return alembic3d, imath
