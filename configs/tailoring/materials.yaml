# One skirt, with a shrunken yoke, a starched side, a heavy hem and a pressed crease.
include: ../patterns.yaml
garments:
  skirt:
    fabric: {preset: silk, sliding_friction: 0.15, self_offset: 0.003}
    materials:
      - {where: {top: 0.15, falloff: 0.05}, preset: jersey, shrink: 0.12}
      - {where: {box: {min: [0.08, 0, -1], max: [1, 0.9, 1]}}, shape_friction: 30}
      - {where: {bottom: 0.05}, density: 0.4, bend_damping: 0.01}
      - {where: {curve: {through: [[0, 0.9, 0.1], [0, 0.5, 0.16]], radius: 0.03}}, bend: 1e-4, rest_angle: 25}
characters:
  slim: {wears: [skirt]}
shots:
  materials:
    frames: 1-24
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
