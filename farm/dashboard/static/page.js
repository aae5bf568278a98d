// What every page does: keys, copying, the view in the address, and following a run.
"use strict";

Drapefarm.onKey = (actions) =>
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=range], [type=checkbox]), dialog[open] *");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    if (event.key === " " && event.target.matches("button, summary, [type=checkbox]")) return;
    event.preventDefault();
    if (event.target.matches("select")) event.target.blur(); // or Firefox would change its choice too
    actions[event.key]();
  });

Drapefarm.html = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

Drapefarm.keepInAddress = (parameters) => {
  const query = new URLSearchParams(parameters).toString();
  history.replaceState(null, "", query ? `?${query}` : location.pathname);
};

{
  const POLL_MILLISECONDS = 2000;

  // The server has set a cookie by now, and an address that is copied should not carry the token.
  const given = new URLSearchParams(location.search);
  if (given.has("token")) Drapefarm.keepInAddress([...given].filter(([name]) => name !== "token"));

  const step = (by) => {
    const neighbour = document.querySelector(`a[rel=${by > 0 ? "next" : "prev"}]`);
    if (neighbour) return neighbour.click();
    const stops = [...document.querySelectorAll("[data-step]:not(.unmatched)")];
    const at = stops.indexOf(document.activeElement);
    const stop = stops.at(at < 0 ? Math.min(by, 0) : (at + by) % stops.length);
    stop?.closest("details")?.setAttribute("open", "");
    stop?.focus();
  };
  Drapefarm.onKey({ j: () => step(1), k: () => step(-1) });

  document.addEventListener("click", async ({ target: button }) => {
    if (!button.matches("[data-copy]")) return;
    const text = button.parentElement.querySelector("pre");
    getSelection().selectAllChildren(text);
    // Over plain HTTP to another host, only the older way is allowed.
    const copied = await (navigator.clipboard?.writeText(text.textContent).then(() => true, () => false) ?? false);
    button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });

  const refresh = async () => {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const main = document.querySelector("main");
    const all = (selector) => [...main.querySelectorAll(selector)];
    const focused = document.activeElement.getAttribute("href");
    const opened = all("details").map((details) => details.open);
    const scrolled = all(".scroll").map((box) => [box.scrollLeft, box.scrollTop]);
    all(":scope > :not([data-keep])").forEach((part) => part.remove());
    main.append(...page.querySelectorAll("main > :not([data-keep])"));
    document.body.dataset.version = page.body.dataset.version;
    document.dispatchEvent(new Event("refreshed"));
    all("details").forEach((details, at) => (details.open = opened[at]));
    all(".scroll").forEach((box, at) => box.scrollTo(...(scrolled[at] ?? [0, 0])));
    all("[data-step]").find((stop) => stop.getAttribute("href") === focused)?.focus({ preventScroll: true });
  };

  const follow = async () => {
    try {
      const answer = document.hidden ? null : await fetch("version");
      if (answer?.status === 401) return location.reload(); // a new server, with a new token
      if (answer && (await answer.json()) !== document.body.dataset.version) await refresh();
    } catch {
      // The server is away. The page stays as it is, and asks again.
    }
    setTimeout(follow, POLL_MILLISECONDS);
  };
  if (document.body.dataset.version) setTimeout(follow, POLL_MILLISECONDS);
}
