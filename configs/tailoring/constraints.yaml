# A coat that is buttoned, glued at the shoulders and slides at the cuffs, with its hem tied to the skirt.
include: ../patterns.yaml
garments:
  coat:
    mesh: ${DEMO_ASSETS}/shots/coat.obj
    fabric: {preset: wool, order: 1}
    constraints:
      - {type: glue, where: {curve: {through: [[-0.17, 1.43, -0.02], [0.17, 1.43, -0.02]], radius: 0.04}}}
      - {type: slide, where: {border: true, region: [left_forearm, right_forearm]}, strength: 0.5}
      - {type: button, place: [0.025, 1.08, 0.17]}
      - type: seam
        where: {border: true, box: {min: [0, 1.12, 0.1], max: [0.1, 1.2, 1]}}
        to: {garment: coat, border: true, box: {min: [-0.1, 1.1, 0.1], max: [0, 1.22, 1]}}
      - {type: limit, where: {bottom: 0.01}, to: {garment: skirt}, most: 0.15}
characters:
  slim: {wears: [skirt, coat]}
shots:
  constraints:
    frames: 1-24
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
