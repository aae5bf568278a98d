# A shirt and trousers that are sewn on the slim mannequin, and refitted to the heavy one.
include: ../patterns.yaml
characters:
  heavy: {wears: [trousers, shirt]}
shots:
  refit:
    frames: 1-24
    cast:
      heavy:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
