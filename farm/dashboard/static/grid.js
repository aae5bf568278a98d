// The grid's filter. Rows and columns with no match fold away, and the address keeps the view.
"use strict";
{
  const form = document.querySelector("#filter");
  const records = new WeakMap();

  // All the words must fit one finding of the sim, or the sim without its findings, so that `shirt tangle` does not find
  // a tangled skirt. The name of a garment, a kind or a department fits only where it is that very name.
  const fits = (link, words, garment, names) => {
    if (!records.has(link)) records.set(link, JSON.parse(link.dataset.search));
    const { text, wears, findings } = records.get(link);
    const [id, worn] = [link.dataset.id.toLowerCase(), wears.map((name) => name.toLowerCase())];
    const fitsAll = (own, more) => {
      const [lowered, sentences] = [own.map((name) => name.toLowerCase()), [id, text, ...own, more].join(" ").toLowerCase()];
      const isNamed = (word) => lowered.includes(word) || (!worn.includes(word) && id.split("/").includes(word));
      return words.every((word) => (names.has(word) ? isNamed(word) : sentences.includes(word)));
    };
    const candidates = findings.filter((finding) => !garment || finding.names[0] === garment);
    return (!garment && fitsAll(wears, "")) || candidates.some((finding) => fitsAll(finding.names, finding.text));
  };

  const apply = () => {
    const chosen = new FormData(form);
    const words = chosen.get("q").toLowerCase().split(/\s+/).filter(Boolean);
    const names = new Set(JSON.parse(document.querySelector("#names").textContent).map((name) => name.toLowerCase()));
    const statuses = chosen.getAll("status");
    const matches = (sim) => {
      if (statuses.length && !statuses.some((status) => sim.classList.contains(status))) return false;
      if (chosen.has("new") && !sim.classList.contains("is-new")) return false;
      return fits(sim, words, chosen.get("garment"), names);
    };
    let count = 0;
    for (const table of document.querySelectorAll(".grid")) {
      const columns = new Set([0]);
      for (const row of table.tBodies[0].rows) {
        const before = count;
        [...row.cells].forEach((cell, column) => {
          for (const sim of cell.querySelectorAll("a")) {
            if (sim.classList.toggle("unmatched", !matches(sim))) continue;
            columns.add(column);
            count += 1;
          }
        });
        row.hidden = count === before;
      }
      for (const row of table.rows) [...row.cells].forEach((cell, column) => (cell.hidden = !columns.has(column)));
      table.closest("section").hidden = columns.size === 1;
    }
    form.querySelector("output").value = `${count.toLocaleString("en")} sim${count === 1 ? "" : "s"}`;
    Drapefarm.keepInAddress([...chosen].filter(([, value]) => value));
  };

  const given = new URLSearchParams(location.search);
  form.q.value = given.get("q") ?? "";
  form.garment.value = given.get("garment") ?? "";
  for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = given.getAll(box.name).includes(box.value);
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("refreshed", apply);
  Drapefarm.onKey({ "/": () => form.q.focus() });
  apply();
}
