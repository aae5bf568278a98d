# The hem is grabbed, lifted along a path, and let go.
include: wardrobe.yaml
shots:
  hem:
    frames: 1-56
    grabs:
      lift:
        where: {bottom: 0.04, sphere: {centre: [0, 0.5, 0.25], radius: 0.07}, falloff: 0.04}
        frames: 4-32
        position: {4: [0, 0, 0], 24: [0, 0.3, 0.17], ease: smooth}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
