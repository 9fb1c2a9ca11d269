// Keys, and live updates. Every page works without this.
"use strict";

const isTyping = () => document.activeElement?.matches("input, select") ?? false;

function moveRow(step) {
  const rows = [...document.querySelectorAll("a.row")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(rows.length - 1, next))]?.focus();
}

const keys = {
  j: () => moveRow(1),
  k: () => moveRow(-1),
  "/": () => document.querySelector("input[type=search]")?.focus(),
  "[": () => document.querySelector("a[rel=prev]")?.click(),
  "]": () => document.querySelector("a[rel=next]")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (isTyping() || event.ctrlKey || event.metaKey || event.altKey || !(event.key in keys)) return;
  event.preventDefault();
  keys[event.key]();
});

// While a run is in progress, the page is fetched again and its content swapped in.
async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const fresh = page.querySelector("main");
    if (!isTyping() && getSelection().isCollapsed) {
      const focused = document.activeElement?.getAttribute("href");
      const open = [...main.querySelectorAll("details")].map((details) => details.open);
      fresh.querySelectorAll("details").forEach((details, at) => (details.open = open[at] ?? details.open));
      main.replaceWith(fresh);
      [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
    }
  } catch {
    // The dashboard has stopped. The page keeps what it shows, and tries again.
  }
  setTimeout(refresh, 1500);
}

setTimeout(refresh, 1500);
