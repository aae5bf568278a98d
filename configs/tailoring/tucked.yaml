# A vest that is tucked into trousers under a coat keeps its order through a run.
include: ../patterns.yaml
garments:
  vest:
    fabric: {preset: jersey, order: 0}
    pattern:
      panels:
        front: &vest
          points: [[-0.19, 0.94], [0.19, 0.94], [0.165, 1.08], [0.19, 1.25], [0.14, 1.45], [0.08, 1.465],
                   [-0.08, 1.465], [-0.14, 1.45], [-0.19, 1.25], [-0.165, 1.08]]
          curves: {3: -70, 5: -170, 7: -70}
          position: [0, 0, 0.16]
        back: {<<: *vest, position: [0, 0, -0.15]}
      seams: [[front.1, back.1], [front.2, back.2], [front.4, back.4], [front.6, back.6], [front.8, back.8], [front.9, back.9]]
  trousers:
    fabric: {preset: jersey, order: 1}
  coat:
    mesh: ${DEMO_ASSETS}/shots/coat.obj
    fabric: {preset: wool, order: 2}
characters:
  slim: {wears: [vest, trousers, coat]}
shots:
  tucked:
    frames: 1-36
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
