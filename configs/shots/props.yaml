# Moving props: a ball that is keyframed into the cape, a satchel under it on a joint, and a staff in the hand.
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
        position: {1: [0.1, 0.6, -0.6], 20: [0.05, 0.62, -0.19], 40: [0.1, 0.75, -0.5], ease: smooth}
      satchel:
        type: ellipsoid
        size: [0.2, 0.2, 0.24]
        parent: Hips
        position: [-0.06, 0.1, -0.16]
        ease_in: [0, 0, 0.16]
      staff: {type: capsule, radius: 0.018, length: 1.3, parent: right_hand, rotation: [0, 0, -25]}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
