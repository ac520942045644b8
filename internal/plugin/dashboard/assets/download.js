// Saves one of a run's files. A plain link could not carry the token.
import { request } from "./session.js";
import { toast } from "./toast.js";

// Long enough for the browser to have begun saving.
const keepTime = 60000;

export async function download(form, button) {
  const path = button?.value || form.elements.path.value;
  toast("Fetching…", "pending");
  try {
    const response = await request(`${form.action}?${new URLSearchParams({ path })}`);
    if (!response.ok) return toast(await response.text(), "failed");
    const link = document.createElement("a");
    link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(URL.revokeObjectURL, keepTime, link.href);
    const leftOut = Number(response.headers.get("Left-Out"));
    toast(`Fetched ${link.download}${leftOut ? `, without its links and .git folders (${leftOut})` : ""}`, "done");
  } catch {
    toast("The download broke off.", "failed");
  }
}
