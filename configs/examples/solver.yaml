# A quick look at a shirt, with the solver's settings changed.
#   drapefarm sim configs/examples/solver.yaml --out out/solver
version: 1
fps: 30

garments:
  shirt:
    mesh: ${DEMO_ASSETS}/garments/heavy_shirt.obj
    fabric: jersey

characters:
  ben:
    body: ${DEMO_ASSETS}/bodies/heavy.glb
    wears: [shirt]

shots:
  look:
    frames: 1-12
    cast:
      ben:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh

solver:
  quality: draft
  thickness: 0.003
  body_offset: 0.005
  body: {model: flesh, gap: 0.01}
