// The token is in localStorage, which all tabs share and no other port can read.

export const token = () => localStorage.token ?? "none";

export function request(path, { secret = token(), ...options } = {}) {
  return fetch(path, { ...options, headers: { Authorization: `Bearer ${secret}` } });
}

// Trades the key of a link for the token. A used key leaves a browser as it was.
export async function signIn() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  const response = await request("/api/session", { method: "POST", secret: key }).catch(() => null);
  if (response?.ok) localStorage.token = await response.text();
}
