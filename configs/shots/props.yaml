# Moving props: a ball that is keyframed through the cape, and a satchel that is parented to the hips.
include: wardrobe.yaml
characters:
  ana: {wears: [cape]}
shots:
  props:
    frames: 1-40
    colliders:
      ball:
        type: sphere
        radius: 0.11
        friction: 0.1
        position: {1: [0.55, 0.7, -0.05], 14: [0.25, 0.72, -0.2], 40: [0.05, 0.85, -0.5], ease: smooth}
      satchel: {type: ellipsoid, size: [0.2, 0.24, 0.14], parent: Hips, position: [-0.1, 0.02, -0.14], ease_in: [0, 0, 0.12]}
      staff: {type: capsule, radius: 0.018, length: 1.3, parent: right_hand, rotation: [0, 0, -25]}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
