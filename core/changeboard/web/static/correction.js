import { button, el, openDialog, select } from "./dom.js";
import { classOptions, DIRECTIONS } from "./words.js";

/** Ask for a region's right class and direction; `onDone` gets them unless the person cancels. */
export function askCorrection(root, classes, region, onDone) {
  const className = select("Class", classOptions(classes), region.class_name);
  const direction = select("Direction", DIRECTIONS, region.direction);
  const onsubmit = () => onDone({ class_name: className.value, direction: direction.value });
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "SELECT") return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  };
  const dialog = openDialog(root, el("form", { method: "dialog", onsubmit, onkeydown },
    el("h2", {}, "What really changed?"),
    el("p.quiet", {}, "Type a first letter to choose, and Tab to move on."),
    el("div.row", {}, className, direction),
    el("div.row", {}, el("button.primary", {}, "Accept as this", el("kbd", {}, "Enter")), button("Cancel", "Esc", () => dialog.close())),
  ));
}
