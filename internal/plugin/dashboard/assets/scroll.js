// Takes a reader at the end of a transcript along as it grows, and leaves any other where they are.

const followMargin = 40;

// positions holds how far each address was scrolled, for the way back to it.
const positions = new Map();
let shown;

let following = true;
let lastTop = 0;

// Only scrolling up ends the following: a new layout can also move the end away.
function noteScroll(view) {
  const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < followMargin;
  following = atEnd || (following && view.scrollTop >= lastTop);
  lastTop = view.scrollTop;
}

// Returns what to call once the page has changed.
export function rememberScroll(arriving, returning) {
  const before = document.querySelector("[data-follow]");
  if (before) noteScroll(before);
  // Earlier entries arrive above this one. The first may be replaced by its other half.
  const anchor = before?.querySelector(".items > :nth-child(2)");
  const anchorTop = anchor?.offsetTop;
  const scrolled = before?.scrollTop;
  positions.set(shown, document.querySelector(".page, .view")?.scrollTop);
  return () => {
    const view = document.querySelector("[data-follow]");
    shown = location.href;
    if (!view) {
      if (arriving) document.querySelector(".page, .view")?.scrollTo(0, (returning && positions.get(shown)) || 0);
    } else if (view !== before || following) {
      view.scrollTop = view.scrollHeight;
      [following, lastTop] = [true, view.scrollTop];
    } else if (anchor?.isConnected && anchor.offsetTop !== anchorTop) {
      view.scrollTop = scrolled + anchor.offsetTop - anchorTop;
    }
  };
}

addEventListener("scroll", ({ target }) => target.matches?.("[data-follow]") && noteScroll(target), true);
addEventListener("resize", () => rememberScroll(false)());
// What a reader unfolds is not pushed out of sight.
addEventListener("click", ({ target }) => { if (target.closest("summary")) following = false; });
