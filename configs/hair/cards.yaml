# Polygon hair in the fast mode, with normals, tangents and a camera's back-to-front order.
include: cast.yaml
grooms:
  cards:
    cards: {mesh: "${DEMO_ASSETS}/hair/cards.obj", camera: [0, 1.6, 4]}
    mode: fast
characters:
  ana: {wears: [cards]}
shots:
  run:
    frames: 1-48
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
