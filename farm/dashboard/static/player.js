// A sim's viewer. It opens on the worst finding, looking at its place, and keeps its view in the address.
"use strict";
{
  const { colours, bounds, html, MARKS } = Drapefarm;
  const player = document.querySelector("#player");
  const given = JSON.parse(player.querySelector("script").textContent);
  const form = player.querySelector("form");
  const controls = form.elements;
  const renderer = new Drapefarm.Renderer(player.querySelector(".screen"));
  const MOST_DOTS = 600; // a larger place can be seen without them
  const OPACITIES = { solid: 1, "see-through": 0.1, hidden: 0 };
  let cache, ghost, moveCursors, latest, clock;
  let chosen; // the spot that is singled out

  const strainOf = ({ triangles, rest, count }, points) => {
    const length = (of, a, b) => Math.sqrt((of[a] - of[b]) ** 2 + (of[a + 1] - of[b + 1]) ** 2 + (of[a + 2] - of[b + 2]) ** 2);
    const strain = new Float32Array(count);
    triangles.forEach((tail, corner) => {
      const head = triangles[corner % 3 === 2 ? corner - 2 : corner + 1];
      const value = length(points, 3 * tail, 3 * head) / Math.max(length(rest, 3 * tail, 3 * head), 0.005 * cache.size) - 1;
      strain[tail] = Math.max(strain[tail], value);
      strain[head] = Math.max(strain[head], value);
    });
    return strain;
  };

  const ownColour = (at) => cache.garments[at].hair ?? colours.cloths[at % colours.cloths.length];
  const badSpots = (number) => (chosen ? [chosen] : cache.spots).filter((spot) => spot.isBadOn(number));
  const spotInWords = ({ kind, name }) => `${kind.replaceAll("_", " ")} of ${name}`;

  // For each way to colour, a garment's colour at a vertex, and the legend.
  const marked = (isMarked, at) => (vertex) => (isMarked(vertex) ? colours.mark : ownColour(at));
  const byMark = (bit, meaning) => ({ of: (at, frame) => marked((vertex) => frame.garments[at].marks[vertex] & bit, at), legend: () => [colours.mark, meaning] });
  const PAINTS = {
    plain: { of: (at) => marked(() => false, at), legend: () => [] },
    findings: {
      of: (at, frame, number) => {
        const bad = new Set(badSpots(number).filter((spot) => spot.garment === at).flatMap((spot) => spot.verticesOn(number, frame)));
        return marked((vertex) => bad.has(vertex), at);
      },
      legend: (number) => {
        if (badSpots(number).length) return [colours.mark, badSpots(number).map(spotInWords).join(", ")];
        return cache.spots.length ? [`no ${chosen ? spotInWords(chosen) : "finding"} on this frame`] : [];
      },
    },
    strain: {
      of: (at, frame) => {
        const strain = strainOf(cache.meshes[at], frame.garments[at].points);
        return (vertex) => colours.ramp(strain[vertex] / (cache.garments[at].give - 1));
      },
      legend: () => ["slack", "ramp", "all that the fabric gives"],
    },
    penetration: byMark(MARKS.poke_through, "inside the body"),
    crossings: byMark(MARKS.tangle, "crosses cloth"),
  };

  const flat = ({ triangles, count }, points, colour, opacity) => ({ triangles, points, opacity, paint: colours.painted(count, () => colour) });

  const visibilityOf = (garment) => controls[`show.${cache.garments[garment].name}`];
  const visibilities = () => [...form.querySelectorAll(".layers select")];
  const isChosen = (select) => chosen && select === visibilityOf(chosen.garment);
  const usualVisibility = (select) => (chosen && !isChosen(select) ? "see-through" : "solid");

  // The legend of the garments and the props, each with its choice of how it is shown.
  const listLayers = () => {
    const layer = (name, title, colour) => {
      const swatch = html("i");
      swatch.style.background = `rgb(${colour})`;
      return html("label", { title }, swatch, html("span", {}, title), html("select", { name }, ...Object.keys(OPACITIES).map((text) => new Option(text))));
    };
    const garments = cache.garments.map(({ name }, at) => layer(`show.${name}`, name, ownColour(at)));
    form.querySelector(".layers").append(...garments, ...(cache.has_props ? [layer("props", "props", colours.prop)] : []));
  };

  // Singles a spot out, or with none goes back to all. What else the user has hidden stays hidden.
  const choose = (spot) => {
    chosen = spot;
    for (const select of visibilities()) {
      if (select.value !== "hidden" || isChosen(select)) select.value = usualVisibility(select);
    }
    for (const each of document.querySelectorAll("[data-about]")) each.classList.toggle("chosen", each.dataset.about === spot?.id);
    controls.all.hidden = !spot;
  };

  const render = async () => {
    const [number, request] = [controls.frame.valueAsNumber, (latest = {})];
    controls.number.value = `frame ${number}`;
    moveCursors(number);
    if (!cache.meshes) return renderer.complain("This sim passed, and its job keeps the motion only of failures.");
    const past = controls.ghost?.checked && (await (ghost ??= Drapefarm.ViewerCache.open(given.ghost)));
    const [frame, before] = await Promise.all([cache.frame(number), past && past.frame(number)]);
    if (request !== latest) return;
    const [paint, body] = [PAINTS[controls.colour.value], controls.body.value];
    const layers = frame.garments.map(({ points }, at) => {
      const { triangles, count } = cache.meshes[at];
      const colourOf = paint.of(at, frame, number);
      const bad = [...Array(count).keys()].filter((vertex) => colourOf(vertex) === colours.mark);
      const opacity = OPACITIES[visibilityOf(at).value];
      return { triangles, points, opacity, paint: colours.painted(count, colourOf), dots: bad.length > MOST_DOTS ? [] : bad };
    });
    for (const prop of frame.props) layers.push(flat(prop, prop.points, colours.prop, Math.min(OPACITIES[controls.props.value], prop.isPlane ? 0.1 : 1)));
    // What is inside the body can be seen only through it.
    if (body !== "none") layers.push(flat(cache.meshes.at(-1), frame[body], colours.skin, paint === PAINTS.penetration ? 0.1 : 1));
    if (before) layers.push(...before.garments.map(({ points }, at) => flat(past.meshes[at], points, [235, 245, 255], 0.14)));
    renderer.legend(...paint.legend(number));
    renderer.show(layers.filter(({ opacity }) => opacity));
    player.dataset.shown = number;
  };

  const attempt = (work) => work().catch((error) => renderer.complain(error.name === "Error" ? error.message : "This sim's preview is damaged."));

  const remember = () => {
    const usual = new Map(visibilities().map((select) => [select, usualVisibility(select)]));
    const view = [...new FormData(form)].filter(([name, value]) => value !== (usual.get(controls[name]) ?? controls[name].options?.[0].value));
    Drapefarm.keepInAddress([...(chosen ? [["finding", chosen.id]] : []), ...view]);
  };

  const pause = () => {
    clock = null;
    controls.play.textContent = "Play";
  };

  const scrub = (number) => {
    pause();
    controls.frame.value = number;
    return attempt(render);
  };

  const play = async () => {
    if (clock) return pause(), remember();
    const mine = (clock = { start: performance.now(), from: controls.frame.valueAsNumber - cache.first });
    controls.play.textContent = "Pause";
    while ((await new Promise(requestAnimationFrame)) && clock === mine) {
      const number = cache.first + (Math.floor(mine.from + ((performance.now() - mine.start) * cache.fps) / 1000) % cache.frames);
      if (number === controls.frame.valueAsNumber) continue;
      controls.frame.value = number;
      await attempt(render);
    }
  };

  // From outside the spot, as it is on the current frame; or without one, at the whole figure.
  const lookAt = async (spot) => {
    if (!cache.meshes) return;
    const number = controls.frame.valueAsNumber;
    const frame = await cache.frame(number);
    const { garments, cleaned } = frame;
    const figure = bounds(cleaned);
    const place = spot && bounds(garments[spot.garment].points, spot.verticesOn(number, frame));
    if (!place || spot.kind === "explode") return renderer.look({ target: figure.centre, span: 1.05 * figure.span });
    const level = [...Array(cleaned.length / 3).keys()].filter((vertex) => Math.abs(cleaned[3 * vertex + 1] - place.centre[1]) < 0.1 * cache.size);
    const [x, , z] = bounds(cleaned, level.length ? level : undefined).centre.map((value, axis) => place.centre[axis] - value);
    renderer.look({ target: place.centre, span: Math.min(0.6 * cache.size + 1.2 * place.span, 1.2 * figure.span), turn: Math.atan2(x, z), tilt: 0.15 });
  };

  // Opens the attempt that the form names, with the finding of that id chosen if it has one.
  const open = async (number, id) => {
    const shown = given.attempts[controls.take?.selectedIndex ?? 0];
    const opened = await Drapefarm.ViewerCache.open(shown.key);
    const isFirst = !cache;
    cache = Object.assign(opened, { spots: Drapefarm.Spot.all(opened, shown.findings) });
    if (isFirst) listLayers();
    choose(cache.spots.find((spot) => spot.id === id));
    Object.assign(controls.frame, { min: cache.first, max: cache.first + cache.frames - 1 });
    controls.frame.value = number ?? (chosen ?? cache.spots[0])?.worst_frame ?? cache.first;
    moveCursors = Drapefarm.drawCurves(player.querySelector(".curves"), cache, shown, given, scrub);
    await lookAt(chosen ?? cache.spots[0]);
  };

  // The page's findings are those of the first attempt, which for a repaired sim is not the one that it opens on.
  const firstAttempt = given.attempts.find((each) => each.is_first)?.key;

  const goTo = async (number, id) => {
    pause();
    if (id && firstAttempt && cache.key !== firstAttempt) {
      controls.take.value = firstAttempt;
      await open(number, id);
    }
    controls.frame.value = number;
    if (id) {
      choose(cache.spots.find((spot) => spot.id === id));
      controls.colour.value = "findings";
      await lookAt(chosen);
    }
    remember();
    await render();
  };

  const address = new URLSearchParams(location.search);
  const readAddress = () => {
    for (const select of form.querySelectorAll("select")) {
      if ([...select.options].some(({ value }) => value === address.get(select.name))) select.value = address.get(select.name);
    }
  };
  if (address.has("finding") && controls.take && firstAttempt) controls.take.value = firstAttempt;
  if (controls.ghost) controls.ghost.checked = address.has("ghost");
  readAddress();

  attempt(async () => {
    await open(address.get("frame"), address.get("finding"));
    readAddress(); // for the garments' choices, which `open` has added
    form.addEventListener("input", ({ target }) => {
      if (target === controls.frame) pause();
      attempt(target === controls.take ? () => open(null, chosen?.id).then(remember).then(render) : render);
    });
    form.addEventListener("change", remember);
    player.addEventListener("pointerup", remember);
    // Not on each repeat of a key that is held, since browsers limit how often an address may change.
    document.addEventListener("keyup", ({ key }) => key.startsWith("Arrow") && remember());
    const chooseAll = () => (choose(), remember(), attempt(render));
    controls.play.addEventListener("click", play);
    controls.whole.addEventListener("click", () => attempt(lookAt));
    controls.all.addEventListener("click", chooseAll);
    document.addEventListener("click", (event) => {
      const { frame, finding } = event.target.dataset;
      if (frame === undefined || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      attempt(() => goTo(frame, finding));
      renderer.canvas.scrollIntoView({ block: "nearest" });
    });
    const nudge = (by) => () => scrub(controls.frame.valueAsNumber + by);
    Drapefarm.onKey({ " ": play, ArrowLeft: nudge(-1), ArrowRight: nudge(1), Escape: chooseAll });
    await render();
  });
}
