# A sequence gives its shots a draught and a heavier skirt. The second shot starts where the first ended.
include: wardrobe.yaml
sequences:
  sq10:
    garments:
      skirt: {fabric: wool}
    fields:
      draught: {type: wind, speed: 1.5}
shots:
  sq10_010:
    frames: 1001-1030
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/spin.bvh
  sq10_020:
    frames: 1031-1060
    start: sq10_010
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/spin.bvh
        clip: {frames: 76-180}
