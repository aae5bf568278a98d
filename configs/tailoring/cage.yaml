# A coarse cage is simulated, and drives the detailed, pleated cape that is cached.
include: ../patterns.yaml
garments:
  cape:
    mesh: ${DEMO_ASSETS}/shots/coarse_cape.obj
    fabric: wool
    tessellate: 0.05
    render:
      mesh: ${DEMO_ASSETS}/shots/cape.obj
    constraints:
      - {type: pin, where: {top: 0.012}}
characters:
  slim: {wears: [cape]}
shots:
  cage:
    frames: 1-24
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
