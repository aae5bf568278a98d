# What the hair examples include. It runs nothing by itself.
garments:
  blouse:
    mesh: ${DEMO_ASSETS}/garments/slim_shirt.obj
    fabric: jersey
characters:
  ana:
    body: ${DEMO_ASSETS}/bodies/slim.glb
