// An element with data-key answers to that key. j and k step through those with data-row.
import { dismissVanished, typingInVain } from "./drafts.js";

export function onKey(event) {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Escape") {
    // A browser would empty the search box, and leave its filter in force.
    if (target.matches("[type=search]")) event.preventDefault();
    if (!document.querySelector(":popover-open")) target.blur();
    dismissVanished();
  } else if (typingInVain()) {
    // Firefox would start a search with these, and a space would scroll.
    if (["/", "'", " "].includes(key)) event.preventDefault();
  } else if (target.matches(".composer textarea")) {
    if (key === "Enter" && !event.shiftKey && !event.repeat) use(event, target.form.querySelector("[value=send]"));
  } else if (!target.matches("textarea, select, input:not([type=checkbox])") && !event.ctrlKey && !event.metaKey && !event.altKey) {
    if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else use(event, document.querySelector(`[data-key="${CSS.escape(key)}"]`));
  }
}

function use(event, element) {
  if (!element) return;
  event.preventDefault();
  if (element.matches("input, textarea")) element.focus();
  else element.click();
}

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(0, rows.indexOf(document.activeElement) + by)]?.focus();
}
