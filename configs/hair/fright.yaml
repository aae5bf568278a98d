# A shape key as a target: the hair springs on end, and falls back.
include: cast.yaml
grooms:
  long:
    curves: ${DEMO_ASSETS}/hair/long.obj
    children: 8
    shapes:
      on_end: ${DEMO_ASSETS}/hair/long_on_end.obj
characters:
  ana: {wears: [long]}
shots:
  fright:
    frames: 1-48
    cast:
      ana:
        still: true
        grooms:
          long:
            shapes:
              on_end: {weight: {4: 0, 14: 1, 26: 1, 44: 0, ease: smooth}}
