// Keeps the list's controls and the address in step. The address is the filter in force.

const typingPause = 100;
let timer = null;

// The address that a filter's controls ask for.
export function filterAddress(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return `${location.pathname}${query.size ? "?" : ""}${query}`;
}

export function applySoon(apply) {
  dropPending();
  timer = setTimeout(apply, typingPause);
}

export function dropPending() {
  clearTimeout(timer);
  timer = null;
}

// Sets the controls from the address, unless they are about to set it.
export function showFilter() {
  if (timer !== null) return;
  const query = new URLSearchParams(location.search);
  for (const control of document.querySelector("[data-filter]")?.elements ?? []) {
    const value = query.get(control.name) ?? control.dataset.default ?? "";
    if (control.type === "checkbox") control.checked = query.has(control.name);
    else if (control.value !== value) control.value = value;
  }
}
