// Says how the latest action went. One that is pending stays until its outcome replaces it.

const toastTime = { done: 4000, failed: 15000 };
let timer;

export function toast(text, outcome) {
  const element = document.getElementById("toast");
  element.textContent = text.trim();
  element.className = outcome;
  clearTimeout(timer);
  if (toastTime[outcome]) timer = setTimeout(() => element.replaceChildren(), toastTime[outcome]);
}
