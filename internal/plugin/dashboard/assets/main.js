// Starts the page, and keeps its address and its content in step.
import { submitAction } from "./actions.js";
import { onKey } from "./keys.js";
import { follow } from "./live.js";
import { signIn } from "./session.js";

const filterDelay = 100;
const root = document.documentElement;
let filterTimer;

function go(address, { replace = false, stay = false } = {}) {
  clearTimeout(filterTimer);
  history[replace ? "replaceState" : "pushState"](null, "", address);
  follow({ stay });
}

function applyFilter(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  go(`${location.pathname}${query.size ? "?" : ""}${query}`, { replace: true, stay: true });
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
  go(link.href.replace(/\?$/, ""), { replace: stay, stay });
});

addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[data-filter]")) return;
  clearTimeout(filterTimer);
  filterTimer = setTimeout(applyFilter, filterDelay, form);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.matches("[data-filter]")) applyFilter(event.target);
  else submitAction(event.target, event.submitter);
});

async function start() {
  await signIn();
  follow();
}

addEventListener("keydown", onKey);
addEventListener("pointerover", placeCard);
addEventListener("focusin", placeCard);
// This also fires when a link to sign in is pasted into an open tab.
addEventListener("popstate", start);

if (localStorage.theme) root.dataset.theme = localStorage.theme;
start();
