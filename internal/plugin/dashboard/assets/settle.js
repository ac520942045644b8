// A click aimed at one button must not land on another that has just taken its place.

const guarded = ".approval button, .need button";
// Longer than a double click, and than it takes to notice a change.
const settleTime = 800;

let places = "";
let timer;

// Called after each change of the page. Buttons rest whenever one has come, gone or moved.
export function settleButtons() {
  const before = places;
  places = [...document.querySelectorAll(guarded)].map(({ form }) => `${form.id}@${form.offsetTop}`).join();
  if (places === before) return;
  document.body.classList.add("settling");
  clearTimeout(timer);
  timer = setTimeout(() => document.body.classList.remove("settling"), settleTime);
}

addEventListener("click", (event) => {
  if (!event.target.closest(guarded)) return;
  // A key makes a click whose detail is 0, and it goes to the button that has the focus, wherever that is.
  if (event.detail > 1 || (event.detail === 1 && document.body.classList.contains("settling"))) event.preventDefault();
}, true);
