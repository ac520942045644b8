// Sends a form to the server, and says what came of it.
import { request } from "./session.js";

const toastTime = { done: 4000, failed: 15000 };
const settleTime = 800;

const sending = new WeakSet();
let toastTimer, settleTimer;
let approvals = "";

export async function submitAction(form, button) {
  if (sending.has(form)) return;
  sending.add(form);
  const body = new URLSearchParams(new FormData(form, button));
  const field = form.elements.text;
  const text = field?.value;
  if (field) field.value = "";
  if (form.popover) form.hidePopover();

  const response = await request(form.action, { method: "POST", body }).catch(() => null);
  const answer = await response?.text().catch(() => null);
  if (field && !response?.ok) field.value = text + field.value;
  toast(answer ?? "Cannot reach kubectl agentrun ui.", response?.ok ? "done" : "failed");
  sending.delete(form);
}

function toast(text, outcome) {
  const element = document.getElementById("toast");
  element.textContent = text.trim();
  element.className = outcome;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), toastTime[outcome]);
}

// A click aimed at one call must not land on another that has just taken its place.
export function guardApprovals(arriving) {
  const before = approvals;
  approvals = [...document.querySelectorAll(".approval, .need")].map(({ id }) => id).join();
  if (arriving || approvals === before) return;
  document.body.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => document.body.classList.remove("settling"), settleTime);
}
