# Curls that bounce through a jump, with tubes to render and chains of bones for an animator.
include: cast.yaml
grooms:
  curls:
    curves: ${DEMO_ASSETS}/hair/curls.obj
    tubes: {radius: 0.004}
    bones: {count: 4, guides: 16}
characters:
  ana: {wears: [curls]}
shots:
  jump:
    frames: 1-48
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/jump.bvh
