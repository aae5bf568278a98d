# One skirt in two fabrics: a preset, and a preset with changes. Both sims share one body stage.
#   drapefarm sim configs/examples/fabrics.yaml --out out/fabrics --set garments.silk.fabric.drag=2
version: 1

garments:
  silk: &skirt
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    fabric: silk
    constraints:
      - {type: pin, where: {top: 0.012}}
  canvas:
    <<: *skirt
    fabric: {preset: cotton, density: 0.3, stretch: 5000, shear: 800, bend: 2e-5, damping: 0.002}

characters:
  in_silk:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [silk]
  in_canvas:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [canvas]

stability:
  clips:
    - ${DEMO_ASSETS}/mocap/spin.bvh
  max_frames: 16
