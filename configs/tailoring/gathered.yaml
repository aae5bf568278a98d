# A full skirt that is gathered into a waistband.
include: ../patterns.yaml
garments:
  gathered:
    fabric: cotton
    constraints:
      - {type: pin, where: {group: "band*"}}
    pattern:
      panels:
        band_front: &band {points: [[-0.172, -0.04], [0.172, -0.04], [0.165, 0], [-0.165, 0]], position: [0, 1.09, 0.16]}
        band_back: {<<: *band, position: [0, 1.09, -0.16]}
        front: &panel {points: [[-0.4, -0.46], [0.4, -0.46], [0.27, 0], [-0.27, 0]], position: [0, 1.03, 0.18]}
        back: {<<: *panel, position: [0, 1.03, -0.18]}
      seams:
        - [front.2, band_front.0]
        - [back.2, band_back.0]
        - [front.1, back.1]
        - [front.3, back.3]
        - [band_front.1, band_back.1]
        - [band_front.3, band_back.3]
characters:
  slim: {wears: [gathered]}
shots:
  gathered:
    frames: 1-24
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
