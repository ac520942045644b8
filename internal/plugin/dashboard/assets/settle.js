// A click aimed at one button must not land on another that has just taken its place.

const guarded = ".approval button, .need button";
// Longer than a double click, and than it takes to notice a change.
const settleTime = 800;

let timer;

const places = () => [...document.querySelectorAll(guarded)].map(({ form }) => `${form.id}@${form.offsetTop}`).join();

// Returns what to call once the page has changed. Buttons rest if that change has brought, taken or moved one.
// A move that the user makes, as by resizing the window, is no surprise and does not count.
export function rememberButtons() {
  const before = places();
  return () => {
    if (places() === before) return;
    document.body.classList.add("settling");
    clearTimeout(timer);
    timer = setTimeout(() => document.body.classList.remove("settling"), settleTime);
  };
}

addEventListener("click", (event) => {
  if (!event.target.closest(guarded)) return;
  // A key makes a click whose detail is 0, and it goes to the button that has the focus, wherever that is.
  if (event.detail > 1 || (event.detail === 1 && document.body.classList.contains("settling"))) event.preventDefault();
}, true);
