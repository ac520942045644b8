// Sends a form to the server, and says what came of it.
import { draftOf, questionOf, saveDraft, submitted } from "./drafts.js";
import { request } from "./session.js";
import { toast } from "./toast.js";

// The server answers sooner, so only a dead connection takes this long.
const replyTimeout = 30000;
const outcomeUnknown = 504;

const sending = new Set();

// Returns the address to go to next, if the action has one.
export async function submitAction(form, button) {
  if (sending.has(form.id)) return toast("Still sending. Try again in a moment.", "pending");
  if (isForAnotherNamespace(form)) return toast("Not sent: the namespace that you chose is still being read. Check the form, and send again.", "failed");
  const body = new FormData(form, button);
  const field = form.elements.text;
  const text = field?.value ?? "";
  const draft = draftOf(form);

  // The key names what the server creates, so a repeat of an attempt whose reply was lost creates nothing more.
  const content = JSON.stringify([...body].filter(([name]) => name !== "answers").map(([, value]) => value.name ?? value));
  if (draft.attempt?.content !== content) {
    if (text && draft.question !== questionOf(form)) return warnOfChange(form, draft);
    draft.attempt = { content, key: Date.now().toString(36) + Math.random().toString(36).slice(2, 8) };
  }
  body.set("key", draft.attempt.key);
  if (body.has("answers")) body.set("answers", draft.question ?? "");
  saveDraft(form, draft);

  sending.add(form.id);
  if (field) {
    field.value = "";
    submitted.add(field);
  }
  if (form.popover) form.hidePopover();
  toast("Sending…", "pending");
  const hasFiles = [...body.values()].some((value) => value.name);
  const signal = hasFiles ? null : AbortSignal.timeout(replyTimeout);
  const response = await request(form.action, { method: "POST", body, signal }).catch(() => null);
  const answer = await response?.text().catch(() => null);
  sending.delete(form.id);

  const known = answer != null && response.status !== outcomeUnknown;
  const done = known && response.ok;
  const typedSince = field?.value ?? "";
  const { question } = done ? draftOf(form) : draft;
  saveDraft(form, { text: done ? typedSince : text + typedSince, question, attempt: known ? undefined : draft.attempt });
  if (done) for (const control of form.querySelectorAll("[type=file], [type=text]")) control.value = "";
  toast(answer ?? "No reply from kubectl agentrun ui, so this may or may not have arrived. Send it again: it arrives only once.", done ? "done" : "failed");
  // The page may have changed meanwhile, and have a new field for the same draft.
  const current = document.getElementById(form.id)?.elements.text;
  if (current && !done) {
    current.value = draftOf(form).text;
    submitted.delete(current);
  } else if (current && current !== field && current.value === text) current.value = "";
  return done ? response.headers.get("Location") : null;
}

// For a moment after a namespace is chosen, the page still holds the form of the one before.
function isForAnotherNamespace({ dataset: { namespace } }) {
  const chosen = document.getElementById("namespace");
  return namespace && chosen && chosen.value !== namespace;
}

function warnOfChange(form, draft) {
  const change = !questionOf(form) ? "the question was closed" : draft.question ? "the question has changed" : "the agent has asked a question";
  toast(`Not sent: ${change} since you began to type. Read the page, and send again if your text still fits.`, "failed");
  saveDraft(form, { text: draft.text, question: questionOf(form) });
}
