// A garment at rest, from the front and from behind, coloured by how many sims fail at each place.
"use strict";
{
  const { colours, bounds } = Drapefarm;
  const box = document.querySelector("#heat");
  const { key, garment, heats } = JSON.parse(box.querySelector("script").textContent);
  const stage = new Drapefarm.Stage(box.querySelector(".screen"), [0, Math.PI]);
  const { kind } = box.querySelector("form").elements;

  Drapefarm.Reel.open(key).then((reel) => {
    const [mesh, body] = [reel.meshes[garment], reel.meshes.at(-1)];
    const { centre, span } = bounds(mesh.rest);
    const paint = () => {
      const heat = heats[kind.value];
      const most = heat.reduce((a, b) => Math.max(a, b), 1);
      stage.legend("no sim", "ramp", `${most} sim${most > 1 ? "s" : ""}`);
      stage.show([
        { triangles: mesh.triangles, points: mesh.rest, paint: colours.painted(mesh.count, (vertex) => colours.ramp(heat[vertex] / most)) },
        { triangles: body.triangles, points: body.rest, paint: colours.painted(body.count, () => colours.skin), opacity: 0.04 },
      ]);
      box.dataset.shown = kind.value;
    };
    stage.look({ target: centre, span: 1.15 * span, tilt: 0.1 });
    kind.addEventListener("input", paint);
    paint();
  }).catch(() => stage.complain("The garment's mesh is missing or damaged. Run one of its sims again."));
}
