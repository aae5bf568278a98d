# A coat over a skirt, in layers: a change to the coat does not simulate the skirt again.
include: wardrobe.yaml
characters:
  ana: {wears: [skirt, coat]}
shots:
  coat:
    frames: 1-36
    layers: [skirt, coat]
    hands: capsules
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh
