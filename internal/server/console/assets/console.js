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

// A second click would only abandon the first request.
addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  const label = button?.textContent;
  form.ariaBusy = "true";
  if (button?.dataset.busy) button.textContent = button.dataset.busy;
  const free = () => {
    form.ariaBusy = null;
    if (button) button.textContent = label;
  };
  addEventListener("pagehide", free);
  if (!button?.dataset.busy) setTimeout(free, 5000); // the reader may have stopped the request
});

for (const select of document.querySelectorAll(".filters select")) {
  select.addEventListener("change", () => select.form.submit());
}
// Back would show the choice that led away from this list, and not those that made it.
addEventListener("pageshow", () => document.querySelector(".filters")?.reset());

// Back and Reload then ask for the page, and do not post its form again.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address + location.hash);

// keep holds a form in this tab until it is saved: its rows, the version that it began from, and what was typed.
function keep(form) {
  const fields = () => [...form.querySelectorAll("input, select, textarea")];
  const remember = () => sessionStorage.setItem(form.dataset.keeps, JSON.stringify({ html: form.innerHTML, values: fields().map((f) => f.value) }));
  const kept = JSON.parse(sessionStorage.getItem(form.dataset.keeps));
  if ("typed" in form.dataset) {
    remember();
  } else if (kept) {
    form.innerHTML = kept.html;
    fields().forEach((field, i) => (field.value = kept.values[i]));
    document.getElementById("restored").hidden = false;
  }
  form.addEventListener("input", remember);
  // Back can show the page as it was left, with an old version: a field typed back to that version's value would pass for unedited.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
// What one visitor typed is not for the next to see. The sign-in page has no visitor.
const { visitor } = document.body.dataset;
if (visitor && sessionStorage.getItem("visitor") !== visitor) {
  sessionStorage.clear();
  sessionStorage.setItem("visitor", visitor);
}
const saved = document.querySelector("[data-saved]");
if (saved) sessionStorage.removeItem(saved.dataset.saved);
document.querySelectorAll("[data-keeps]").forEach(keep);
addEventListener("click", ({ target: { dataset } }) => {
  if (dataset?.forgets === "all") sessionStorage.clear();
  else if (dataset?.forgets) sessionStorage.removeItem(dataset.forgets);
});

// A field shows only while the field that it depends on has one of its values.
function showWhatApplies() {
  for (const field of document.querySelectorAll("[data-when]")) {
    field.hidden = !JSON.parse(field.dataset.is).includes(document.getElementById(field.dataset.when).value);
  }
  for (const more of document.querySelectorAll(".more")) {
    more.hidden = !more.querySelector(".field:not([hidden])");
  }
}
showWhatApplies();
addEventListener("change", showWhatApplies);

// A notice is about what was just done, so it must not come back on a reload or in a shared link.
const address = new URL(location);
address.searchParams.delete("done");
if (address.href !== location.href) history.replaceState(null, "", address);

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
