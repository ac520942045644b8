// Starts the page, and keeps its address and its content in step.
import { submitAction } from "./actions.js";
import { download } from "./download.js";
import { applySoon, dropPending, filterAddress, showFilter } from "./filters.js";
import { onKey } from "./keys.js";
import { follow } from "./live.js";
import { signIn } from "./session.js";

const root = document.documentElement;

function go(address, { replace = false, stay = false } = {}) {
  dropPending();
  history[replace ? "replaceState" : "pushState"](null, "", address);
  showFilter();
  follow({ stay });
}

const applyFilter = (form) => go(filterAddress(form), { replace: true, stay: true });

// A chip's link may be older than what has just been typed.
function withFilters(chip) {
  const form = document.querySelector("[data-filter]");
  form.elements.phase.value = new URL(chip.href).searchParams.get("phase") ?? "";
  return filterAddress(form);
}

function switchTheme() {
  const shown = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = shown === "dark" ? "light" : "dark";
}

// A hover card near the right edge would leave the window.
function placeCard({ target }) {
  const holder = target.closest?.(".hover");
  if (!holder) return;
  const card = holder.querySelector(".card");
  const spare = root.clientWidth - holder.getBoundingClientRect().left - card.offsetWidth;
  card.style.left = `${Math.min(0, spare - 8)}px`;
}

addEventListener("click", (event) => {
  if (event.target.closest("#theme")) switchTheme();
  const link = event.target.closest("a[href]");
  if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const stay = "stay" in link.dataset;
  go(link.matches(".chips a") ? withFilters(link) : link.href.replace(/\?$/, ""), { replace: stay, stay });
});

addEventListener("input", ({ target: { form } }) => {
  if (form?.matches("[data-filter]")) applySoon(() => applyFilter(form));
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  if (event.target.matches("[data-filter]")) return applyFilter(event.target);
  if (event.target.matches("[data-download]")) return download(event.target, event.submitter);
  const next = await submitAction(event.target, event.submitter);
  if (next) go(next);
});

async function start() {
  dropPending();
  await signIn();
  follow({ returning: true });
}

addEventListener("keydown", onKey);
addEventListener("pointerover", placeCard);
addEventListener("focusin", placeCard);
// This also fires when a link to sign in is pasted into an open tab.
addEventListener("popstate", start);

if (localStorage.theme) root.dataset.theme = localStorage.theme;
start();
