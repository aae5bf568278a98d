# A stability pass over a wardrobe: enough outfits for each body, top and bottom to meet each other once.
include: ../patterns.yaml
stability:
  outfits: {tops: [shirt], bottoms: [skirt, trousers], cover: pairs}
  clips:
    - ${DEMO_ASSETS}/mocap/walk.bvh
  max_frames: 12
  repair: true
