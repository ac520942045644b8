// Shows what the server sends for the current address, across any break.
import { guardApprovals } from "./actions.js";
import { morph } from "./morph.js";
import { rememberScroll } from "./scroll.js";
import { request, token } from "./session.js";

const retryDelay = 1000;

let current;

// With stay, the page keeps its scroll position.
export function follow({ stay = false } = {}) {
  current?.close();
  const socket = new WebSocket(`ws://${location.host}/api/live${location.pathname}${location.search}`, ["agentrun", token()]);
  current = socket;
  let arriving = !stay;

  socket.onmessage = ({ data }) => {
    showBanner(null);
    show(JSON.parse(data), arriving);
    arriving = false;
  };
  socket.onclose = async () => {
    // Only a plain request tells a refusal from a server that is gone.
    while (current === socket) {
      const response = await request("/api/session").catch(() => null);
      if (current !== socket) return;
      showBanner(response?.status === 401 ? "signed-out" : "offline");
      await new Promise((resolve) => setTimeout(resolve, retryDelay));
      if (response?.ok && current === socket) follow({ stay: !arriving });
    }
  };
}

function showBanner(shown) {
  for (const id of ["offline", "signed-out"]) document.getElementById(id).hidden = id !== shown;
}

function show({ title, patches }, arriving) {
  const restoreScroll = rememberScroll(arriving);
  document.title = title;
  for (const { target, html, partial } of patches) {
    const element = document.getElementById(target);
    if (element) morph(element, html, partial);
  }
  guardApprovals(arriving);
  restoreScroll();
}
