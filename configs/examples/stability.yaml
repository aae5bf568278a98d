# A stability pass: every character on every clip. Only verdicts are wanted, so no caches are written.
#   drapefarm run configs/examples/stability.yaml --out out/stability
version: 1

garments:
  slim_shirt:
    mesh: ${DEMO_ASSETS}/garments/slim_shirt.obj
    fabric: jersey
  heavy_shirt:
    mesh: ${DEMO_ASSETS}/garments/heavy_shirt.obj
    fabric: jersey

characters:
  slim:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [slim_shirt]
  heavy:
    body: ${DEMO_ASSETS}/bodies/heavy.glb
    wears: [heavy_shirt]

stability:
  clips:
    - ${DEMO_ASSETS}/mocap/walk.bvh
  max_frames: 12

output:
  caches: []
