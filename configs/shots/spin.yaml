# A spin as it is, and with most of its rotation tamed: a wedge of two.
include: wardrobe.yaml
characters:
  ana: {wears: [cape]}
shots:
  spin:
    frames: 1-56
    wedge:
      shots.spin.tame.rotation: [0, 0.8]
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/spin.bvh
