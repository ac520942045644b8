// Shows what the server sends for the current address, across any break.
import { rememberTyping } from "./drafts.js";
import { showFilter } from "./filters.js";
import { morph } from "./morph.js";
import { rememberScroll } from "./scroll.js";
import { request, token } from "./session.js";
import { rememberButtons } from "./settle.js";

const retryDelay = 1000;
// The server sends a frame each second, so this much silence means that the way to it is dead.
const maxSilence = 4000;

let current, silence;

// With stay, the page keeps its scroll position. With returning, it gets back the one that it had.
export function follow({ stay = false, returning = false } = {}) {
  current?.close();
  const socket = new WebSocket(`ws://${location.host}/api/live${location.pathname}${location.search}`, ["agentrun", token()]);
  current = socket;
  let arriving = !stay;

  const listen = () => {
    clearTimeout(silence);
    silence = setTimeout(() => showBanner("offline"), maxSilence);
  };
  listen();
  socket.onmessage = ({ data }) => {
    listen();
    showBanner(null);
    const frame = JSON.parse(data);
    if (!frame.patches) return;
    show(frame, arriving, returning);
    arriving = false;
  };
  socket.onclose = async () => {
    if (current === socket) clearTimeout(silence);
    // Only a plain request tells a refusal from a server that is gone.
    while (current === socket) {
      const response = await request("/api/session", { signal: AbortSignal.timeout(maxSilence) }).catch(() => null);
      if (current !== socket) return;
      showBanner(response?.status === 401 ? "signed-out" : "offline");
      await new Promise((resolve) => setTimeout(resolve, retryDelay));
      if (response?.ok && current === socket) follow({ stay: !arriving, returning });
    }
  };
}

function showBanner(shown) {
  const settleButtons = rememberButtons();
  for (const id of ["offline", "signed-out"]) document.getElementById(id).hidden = id !== shown;
  settleButtons();
}

function show({ title, patches }, arriving, returning) {
  const restoreScroll = rememberScroll(arriving, returning);
  const restoreTyping = rememberTyping(arriving);
  const settleButtons = rememberButtons();
  document.title = title;
  for (const { target, html, partial } of patches) {
    const element = document.getElementById(target);
    if (element) morph(element, html, partial);
  }
  showFilter();
  restoreTyping();
  settleButtons();
  restoreScroll();
}
