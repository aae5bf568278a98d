# Agents from a layout, which may say who each is and what it plays.
include: ../patterns.yaml
crowds:
  queue:
    layout: queue.csv
    bodies: [slim, heavy]
    tops: [shirt]
    bottoms: [skirt, trousers]
    clips:
      - animation: ${DEMO_ASSETS}/shots/stand.bvh
        clip: {frames: 1-120}
    frames: 1-24
