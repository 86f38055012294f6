// One picture of a patch under the 4x4 grid.
import { el } from "./dom.js";

export const CELLS = [..."abcd"].flatMap((letter) => [1, 2, 3, 4].map((row) => `${letter}${row}`));

export class Board {
  constructor(onPoint, onToggle) {
    this.caption = el("figcaption.name");
    this.image = el("img", { alt: "" });
    this.hatching = el("div.hatching");
    this.cells = CELLS.map((name) => el("button.cell.repeats", {
      type: "button", "data-cell": name, "aria-label": `Hide cell ${name}`,
      onclick: () => onToggle(name), onpointerenter: () => onPoint(name), onfocus: () => onPoint(name),
    }, el("span", {}, name)));
    const grid = el("div.cells", { onpointerleave: () => onPoint(null) }, this.cells);
    this.element = el("figure.board", { hidden: true }, this.caption, el("div.frame", {}, this.image, this.hatching, grid));
  }

  /** `lit` is null while there is no answer; `wrong` is the address of a mask of wrong pixels. */
  show({ source, caption, url, wrong = null, lit, hidden }) {
    Object.assign(this.element, { hidden: false });
    this.element.dataset.source = source;
    this.caption.textContent = caption;
    if (this.image.getAttribute("src") !== url) this.image.src = url;
    this.hatching.hidden = !wrong;
    if (wrong) this.hatching.style.maskImage = `url("${wrong}")`;
    CELLS.forEach((name, index) => {
      this.cells[index].classList.toggle("lit", Boolean(lit?.includes(name)));
      this.cells[index].classList.toggle("dim", Boolean(lit?.length) && !lit.includes(name));
      this.cells[index].setAttribute("aria-pressed", hidden.has(name));
    });
  }
}
