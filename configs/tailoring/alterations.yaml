# A woven shirt keeps its fit on a trunk that stretches by 40 %.
include: ../patterns.yaml
garments:
  tunic:
    mesh: ${DEMO_ASSETS}/garments/slim_shirt.obj
    fabric: cotton
    constraints:
      - {type: pin, where: {bottom: 0.012}}
    alterations:
      - {where: {box: {min: [-0.18, 0, -1], max: [0.18, 2, 1]}, falloff: 0.03}, warp: [1, 1.6], weft: [1, 1.3]}
characters:
  slim: {wears: [tunic]}
shots:
  alterations:
    frames: 1-30
    cast:
      slim:
        animation: ${DEMO_ASSETS}/shots/stretch.pc2
