"""Fits bones with py-dem-bones, at its defaults, in an interpreter that has it: `dem_bones.py IN.npz BONES OUT.npz`."""

import sys
import time

import numpy as np
from py_dem_bones import solve_skinning


def main(given: str, bones: str, result: str) -> None:
    rest, triangles, frames = (np.load(given)[name] for name in ("rest", "triangles", "frames"))
    started = time.process_time()
    fit = solve_skinning(rest, frames, int(bones), faces=triangles.tolist(), max_influences=4)
    seconds, homogeneous = time.process_time() - started, np.column_stack([rest, np.ones(len(rest))])
    points = [np.einsum("bv,biv->vi", fit.weights, each[:, :3] @ homogeneous.T) for each in fit.transforms]
    np.savez(result, points=points, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
