# An inflated pad that is never cached holds a cape out, on a collision body that is tailored too.
include: ../patterns.yaml
garments:
  pad:
    mesh: ${DEMO_ASSETS}/shots/pad.obj
    fabric: jersey
    render: off
    constraints:
      - {type: pin, where: {box: {min: [-0.05, 1.02, -0.108], max: [0.05, 1.1, 0]}}}
  cape:
    mesh: ${DEMO_ASSETS}/shots/cape.obj
    fabric: wool
    constraints:
      - {type: pin, where: {top: 0.012}}
characters:
  slim:
    wears: [pad, cape]
    collision:
      regions:
        blades: {box: {min: [-0.15, 1.25, -1], max: [0.15, 1.45, -0.04]}}
      subdivide: blades
      fuse: [left_foot, right_foot]
      cull: [left_hand, right_hand]
shots:
  pad:
    frames: 1-24
    fields:
      air: {type: pressure, where: {garment: pad}, pressure: {1: 0, 16: 150}}
    cast:
      slim:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
