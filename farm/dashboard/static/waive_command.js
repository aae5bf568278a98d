// An export's command that waives a failure. It can be copied once it has a reason, which is quoted for the shell.
"use strict";

document.querySelector("#waive-command")?.addEventListener("input", ({ currentTarget: box, target }) => {
  const reason = target.value.trim();
  box.querySelector("pre span").textContent = `'${reason.replaceAll("'", `'"'"'`)}'`;
  box.querySelector("[data-copy]").disabled = !reason;
});
