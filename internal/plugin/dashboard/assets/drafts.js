// Keeps what is typed in a form, under the form's id, across pages and reloads of this tab.
// A draft also holds the question that was open when its typing began, and any attempt to send it whose outcome is unknown.

const restored = new WeakSet();
// submitted holds the fields in which nothing was typed since they were sent. It is no surprise when one of those goes.
export const submitted = new WeakSet();

export const questionOf = (form) => form.elements.answers?.value ?? "";

export const draftOf = (form) => JSON.parse(sessionStorage.getItem(form.id)) ?? { text: "", question: questionOf(form) };

export function saveDraft(form, draft) {
  if (draft.text || draft.attempt) sessionStorage.setItem(form.id, JSON.stringify(draft));
  else sessionStorage.removeItem(form.id);
}

// While this notice shows, keys are the rest of a sentence and no shortcuts.
const notice = () => document.getElementById("vanished");
export const typingInVain = () => !notice().hidden;
export const dismissVanished = () => { notice().hidden = true; };

// Returns what to call once the page has changed.
export function rememberTyping(arriving) {
  const focused = document.activeElement;
  return () => {
    for (const field of document.querySelectorAll("[name=text]")) {
      if (!restored.has(field)) field.value = draftOf(field.form).text;
      restored.add(field);
    }
    if (!arriving && focused?.matches("[name=text]") && !focused.isConnected && !submitted.has(focused)) {
      notice().querySelector("pre").textContent = focused.value;
      notice().hidden = false;
    }
  };
}

addEventListener("input", ({ target }) => {
  if (!target.matches("[name=text]")) return;
  submitted.delete(target);
  const { text, question, attempt } = draftOf(target.form);
  const continues = text && target.value.length > 1;
  saveDraft(target.form, { text: target.value, question: continues ? question : questionOf(target.form), attempt });
});
addEventListener("click", ({ target }) => { if (!target.closest("#vanished pre")) dismissVanished(); });
addEventListener("focusin", ({ target }) => { if (target.matches?.("a, button, input, textarea")) dismissVanished(); });
