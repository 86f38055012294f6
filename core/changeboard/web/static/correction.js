import { explain, post } from "./api.js";
import { button, el, openDialog, select } from "./dom.js";
import { classOptions, DIRECTIONS, UNKNOWN_CLASS } from "./words.js";

/** Ask for a region's right class and direction; `onDone` gets them unless the person cancels. An admin may name a new class. */
export function askCorrection(root, data, region, onDone) {
  const unnamed = region.class_name === UNKNOWN_CLASS;
  const className = select("Class", [...(unnamed ? [["", "Choose a class"]] : []), ...classOptions(data.classes)], unnamed ? "" : region.class_name);
  const direction = select("Direction", DIRECTIONS, region.direction);
  const newClass = el("input", { maxLength: 80, placeholder: "Or a new name", "aria-label": "New name" });
  const problem = el("p.quiet", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    let name = className.value;
    try {
      if (newClass.value.trim()) {
        const added = await post("classes", { workspace: data.workspace, name: newClass.value });
        if (!data.classes.some((known) => known.name === added.name)) data.classes.push(added);
        name = added.name;
      }
    } catch (error) {
      problem.textContent = explain(error);
      return;
    }
    if (!name) return void (problem.textContent = "Choose its class first.");
    if (!dialog.open) return;
    dialog.close();
    onDone({ class_name: name, direction: direction.value });
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "SELECT") return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  };
  const dialog = openDialog(root, el("form", { method: "dialog", onsubmit, onkeydown },
    el("h2", {}, unnamed ? "What changed here?" : "What really changed?"),
    el("p.quiet", {}, "Type a first letter to choose, and Tab to move on."),
    el("div.row", {}, className, direction, data.admin && newClass),
    data.admin && el("p.quiet", {}, "A new name, or that of a background class, becomes a class to look for. The next run then reads every pair again, without a student's speed."),
    problem,
    el("div.row", {}, el("button.primary", {}, "Accept as this", el("kbd", {}, "Enter")), button("Cancel", "Esc", () => dialog.close())),
  ));
}
