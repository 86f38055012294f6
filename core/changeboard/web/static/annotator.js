import { button, el, openDialog } from "./dom.js";

const KEY = "changeboard.annotator";

let account = null;

export const signInAs = (name) => (account = name);
export const annotator = () => account ?? localStorage.getItem(KEY);

/** Every tab of a browser votes under the name that was given last. */
export function onNameChangeElsewhere(signal, action) {
  addEventListener("storage", ({ key }) => key === KEY && !account && action(), { signal });
}

/** The annotator's name, asked for if it is not known yet; null if they decline. */
export async function requireName(root, again = false) {
  if (annotator() && !again) return annotator();
  const input = el("input", { required: true, maxLength: 60, pattern: ".*\\S.*", value: annotator() ?? "", "aria-label": "Your name" });
  const onsubmit = () => localStorage.setItem(KEY, input.value.replace(/[\s\p{Cc}]+/gu, " ").trim());
  const dialog = openDialog(root, el("form", { method: "dialog", onsubmit },
    el("h2", {}, "Who is reviewing?"),
    el("p.quiet", {}, "Your name is stored with your votes, and this browser remembers it."),
    input,
    el("div.row", {}, el("button.primary", {}, "Start"), button("Not now", "", () => dialog.close())),
  ));
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  return annotator();
}
