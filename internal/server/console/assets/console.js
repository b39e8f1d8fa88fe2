"use strict";

// Everything here is a convenience: the pages work without it.

for (const button of document.querySelectorAll(".copy")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

function closeActions(except) {
  for (const open of document.querySelectorAll(".actions details[open]")) {
    open.open = open.contains(except);
  }
}
addEventListener("click", (event) => closeActions(event.target));
addEventListener("keydown", (event) => event.key === "Escape" && closeActions(null));

addEventListener("submit", ({ submitter: button }) => {
  if (!button?.dataset.busy) return;
  const label = button.textContent;
  Object.assign(button, { textContent: button.dataset.busy, disabled: true });
  addEventListener("pagehide", () => Object.assign(button, { textContent: label, disabled: false }));
});

// A notice is about what was just done, so it must not come back on a reload or in a shared link.
if (new URLSearchParams(location.search).has("done")) history.replaceState(null, "", location.pathname);

async function follow(counts, status) {
  const shortestPause = 2000;
  status.textContent = "Live";
  for (let pause = shortestPause; ; ) {
    await new Promise((resume) => setTimeout(resume, pause));
    if (document.hidden) continue;
    const began = performance.now();
    try {
      const reply = await fetch(counts.dataset.poll);
      if (reply.ok) counts.innerHTML = await reply.text();
      status.textContent = reply.ok ? "Live" : "Not live: reload the page";
    } catch {
      status.textContent = "Not live: the service does not answer";
    }
    // A count that is slow is asked for less often.
    pause = Math.max(shortestPause, 10 * (performance.now() - began));
  }
}
const counts = document.querySelector("[data-poll]");
if (counts) follow(counts, document.getElementById("live"));
