// Each check's curve with its limit, and then the solvers' health. Dragging on a curve scrubs, and the function that is
// returned moves their cursors.
"use strict";

Drapefarm.drawCurves = (box, cache, { health }, { units, atRest }, scrub) => {
  const { html } = Drapefarm;
  // For each measure of health: its title, its unit, and what to multiply by for that.
  const HEALTH = {
    steps: ["steps", "", 1],
    rounds: ["Newton rounds", "", 1],
    rejected: ["halved steps", "", 1],
    unsettled: ["unsettled steps", "", 1],
    forced: ["forced steps", "", 1],
    correction: ["last correction", "mm", 1000],
    contacts: ["contacts", "", 1],
    milliseconds: ["CPU time", "ms", 1],
  };
  const svg = (tag, attributes, ...children) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  };
  const last = Math.max(cache.frames - 1, 1);

  // A curve without a limit is read against its own peak.
  const chart = ({ title, unit, scale, values, limit, base = 0, isOver = false }) => {
    const shown = (value) => String(value * scale < 1000 ? Number((value * scale).toPrecision(3)) : Math.round(value * scale));
    const peak = values.reduce((most, value) => Math.max(most, value ?? 0), 0);
    const top = Math.max(peak, limit === undefined ? 1e-9 : base + 1.25 * (limit - base));
    const y = (value) => (98 - (96 * Math.max(value - base, 0)) / (top - base)).toFixed(1);
    const points = values.flatMap((value, at) => (value === null ? [] : [`${at},${y(value)}`]));
    const cursor = svg("line", { class: "cursor", y1: 0, y2: 100 });
    const plot = svg(
      "svg",
      { viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} on each frame` },
      ...(limit === undefined ? [] : [svg("line", { class: "limit", x1: 0, x2: last, y1: y(limit), y2: y(limit) })]),
      svg("path", { d: points.length ? `M${points.join("L")}` : "" }),
      cursor,
    );
    const drag = (event) => {
      const { left, width } = plot.getBoundingClientRect();
      if (event.buttons === 1) scrub(cache.first + Math.round((last * (event.clientX - left)) / width));
    };
    plot.addEventListener("pointerdown", (event) => (plot.setPointerCapture(event.pointerId), drag(event)));
    plot.addEventListener("pointermove", drag);
    const reading = html("span");
    const caption = html("figcaption", {}, html("b", {}, `${isOver ? "✕ " : ""}${title}`), reading);
    const move = (at) => {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, at);
      const against = limit === undefined ? `, peak ${shown(peak)}` : ` of ${shown(limit)}`;
      reading.textContent = `${values[at] == null ? "–" : shown(values[at])}${against} ${unit}`;
    };
    return { figure: html("figure", { className: isOver ? "curve over" : "curve" }, caption, plot), move };
  };

  const severityOf = (curve) => cache.spots.find((spot) => spot.curve === curve)?.severity ?? 0;
  const curves = cache.curves.toSorted((a, b) => severityOf(b) - severityOf(a));
  const checks = [...new Set(curves.map((curve) => curve.garment))].map((garment) => ({
    heading: cache.garments[garment].name,
    charts: curves.filter((curve) => curve.garment === garment).map((curve) => {
      const [unit, scale] = units[curve.kind] ?? ["", 1];
      return chart({ ...curve, title: curve.kind.replaceAll("_", " "), unit, scale, base: atRest[curve.kind], isOver: severityOf(curve) > 0 });
    }),
  }));
  const solvers = health.map(({ solver, curves: columns }) => {
    const rows = new Map(columns.frame.map((frame, row) => [frame, row]));
    const charts = Object.entries(HEALTH).filter(([name]) => columns[name]).map(([name, [title, unit, scale]]) => {
      const values = Array.from({ length: cache.frames }, (_, at) => columns[name][rows.get(cache.first + at)] ?? null);
      return chart({ title, unit, scale, values });
    });
    return { heading: `The solver of the ${solver}`, charts };
  });
  const sections = [...checks, ...solvers];
  box.replaceChildren(...sections.flatMap(({ heading, charts }) => [html("h3", {}, heading), ...charts.map((each) => each.figure)]));
  return (frame) => sections.forEach(({ charts }) => charts.forEach((each) => each.move(frame - cache.first)));
};
