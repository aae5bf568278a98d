# Long hair over a blouse, through a spin, with child hairs to render.
include: cast.yaml
grooms:
  long:
    curves: ${DEMO_ASSETS}/hair/long.obj
    children: {count: 12, clump: 0.5, roughness: 0.002}
characters:
  ana: {wears: [blouse, long]}
shots:
  spin:
    frames: 1-48
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/spin.bvh
