# Sitting down onto a chair of boxes; and a shot that opens seated, on a stool that arrives during the preroll.
include: wardrobe.yaml
shots:
  sit_down:
    frames: 1-40
    colliders:
      seat: {type: box, size: [0.46, 0.05, 0.36], position: [0, 0.45, -0.38], friction: 0.6}
      back: {type: box, size: [0.46, 0.45, 0.04], position: [0, 0.72, -0.6], rotation: [-8, 0, 0]}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/sit.bvh
  seated:
    frames: 1-12
    preroll: {blend: 30, settle: 15}
    garments:
      skirt: {fabric: wool}
    colliders:
      stool:
        type: mesh
        mesh: ${DEMO_ASSETS}/shots/stool.obj
        position: [0, 0.03, -0.34]
        ease_in: [0, -0.3, 0.1]
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/sit.bvh
        clip: {frames: 76-111}
