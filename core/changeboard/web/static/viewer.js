// Two dates on one canvas with one zoom and pan: side by side, under a swipe, or flickering.
import { el, every } from "./dom.js";

const GAP = 6;
const LABELS = ["Before", "After"];
const CLICK_SLOP = 4;

export class Viewer {
  /** Draws over each date, in scene coordinates: (context, scale) => void. */
  overlay = null;
  /** Takes drags in place of panning: { down, move, up }, each given a scene point. */
  tool = null;
  onClick = null;
  /** Told the part of the scene that is in view, after each drawing. */
  onView = null;
  /** Sharper images of a part, drawn over the others: { images, window }. */
  detail = null;
  #images = null; #window = null; #home = null;
  #view = { x: 0, y: 0, span: 1 };
  #mode = "side"; #swipe = 0.5; #shown = 0;

  constructor(signal) {
    this.canvas = el("canvas", { role: "img", "aria-label": "The before and the after image" });
    this.element = el("div.viewer", {}, this.canvas);
    const observer = new ResizeObserver(() => this.draw());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    every(550, signal, () => {
      if (this.#mode !== "flicker") return;
      this.#shown = 1 - this.#shown;
      this.draw();
    });
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-120, Math.min(120, event.deltaY)) / 400), this.#toScene(event));
    }, { passive: false });
    this.canvas.onpointerdown = (event) => this.#drag(event);
    this.canvas.oncontextmenu = (event) => event.preventDefault();
  }

  /** `images` cover `window`; `home` is the view to start from, as { x, y, span }, or null to keep the view. */
  show(images, window, home) {
    [this.#images, this.#window] = [images, window];
    if (home) [this.#home, this.#view] = [home, { ...home }];
    this.draw();
  }

  setMode(mode) {
    this.#mode = mode;
    this.draw();
  }

  lookAt(view = this.#home) {
    if (view) this.#view = { ...view };
    this.draw();
  }

  zoom(factor, [x, y] = [this.#view.x, this.#view.y]) {
    if (!this.#window) return;
    const view = this.#view;
    const span = Math.max(16, Math.min(Math.max(this.#window.width, this.#window.height), view.span / factor));
    const ratio = span / view.span;
    this.lookAt({ x: x + (view.x - x) * ratio, y: y + (view.y - y) * ratio, span });
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const density = window.devicePixelRatio;
    const size = [Math.round(width * density), Math.round(height * density)];
    if (this.canvas.width !== size[0] || this.canvas.height !== size[1]) [this.canvas.width, this.canvas.height] = size;
    const context = this.canvas.getContext("2d");
    context.setTransform(density, 0, 0, density, 0, 0);
    context.clearRect(0, 0, width, height);
    if (!this.#images || !width || !height) return;
    this.#keepInside();
    const pane = this.#paneWidth;
    const [across, down] = [pane / this.#scale, height / this.#scale];
    this.onView?.({ x: this.#view.x - across / 2, y: this.#view.y - down / 2, width: across, height: down }, this.#scale * density);
    if (this.#mode === "side") {
      for (const date of [0, 1]) this.#drawDate(context, date, date * (pane + GAP), date * (pane + GAP), pane);
    } else if (this.#mode === "flicker") {
      this.#drawDate(context, this.#shown, 0, 0, width);
    } else {
      const split = width * this.#swipe;
      this.#drawDate(context, 0, 0, 0, split);
      this.#drawDate(context, 1, 0, split, width - split);
      context.fillStyle = "#fff";
      context.fillRect(split - 1, 0, 2, height);
      context.beginPath();
      context.roundRect(split - 6, height - 64, 12, 44, 6);
      context.fill();
    }
  }

  get #paneWidth() {
    return this.#mode === "side" ? (this.element.clientWidth - GAP) / 2 : this.element.clientWidth;
  }

  get #scale() {
    return Math.min(this.#paneWidth, this.element.clientHeight) / this.#view.span;
  }

  #keepInside() {
    const clamp = (centre, start, length, visible) =>
      visible >= length ? start + length / 2 : Math.max(start + visible / 2, Math.min(start + length - visible / 2, centre));
    const { x, y, width, height } = this.#window;
    this.#view.x = clamp(this.#view.x, x, width, this.#paneWidth / this.#scale);
    this.#view.y = clamp(this.#view.y, y, height, this.element.clientHeight / this.#scale);
  }

  #drawDate(context, date, paneLeft, clipLeft, clipWidth) {
    const height = this.element.clientHeight;
    context.save();
    context.beginPath();
    context.rect(clipLeft, 0, clipWidth, height);
    context.clip();
    context.fillStyle = "#14171c";
    context.fillRect(clipLeft, 0, clipWidth, height);
    context.save();
    context.translate(paneLeft + this.#paneWidth / 2, height / 2);
    context.scale(this.#scale, this.#scale);
    context.translate(-this.#view.x, -this.#view.y);
    for (const { images, window } of [{ images: this.#images, window: this.#window }, this.detail].filter(Boolean)) {
      context.drawImage(images[date], window.x, window.y, window.width, window.height);
    }
    this.overlay?.(context, this.#scale);
    context.restore();
    context.fillStyle = "rgb(0 0 0 / 65%)";
    context.beginPath();
    context.roundRect(clipLeft + 8, 8, 60, 24, 5);
    context.fill();
    Object.assign(context, { fillStyle: "#fff", font: "600 13px sans-serif", textAlign: "center" });
    context.fillText(LABELS[date], clipLeft + 38, 24.5, 52);
    context.restore();
  }

  #toScene(event, start = event) {
    const paneLeft = this.#mode === "side" && start.offsetX > this.#paneWidth ? this.#paneWidth + GAP : 0;
    return [
      this.#view.x + (event.offsetX - paneLeft - this.#paneWidth / 2) / this.#scale,
      this.#view.y + (event.offsetY - this.element.clientHeight / 2) / this.#scale,
    ];
  }

  #drag({ offsetX, offsetY, pointerId, button }) {
    if (!this.#images) return;
    const start = { offsetX, offsetY };
    const width = this.element.clientWidth;
    const swiping = this.#mode === "swipe" && Math.abs(offsetX - width * this.#swipe) < 16;
    const tool = button === 0 && !swiping ? this.tool : null;
    const anchor = this.#toScene(start);
    let moved = false;
    this.canvas.setPointerCapture(pointerId);
    tool?.down(anchor);
    this.canvas.onpointermove = (event) => {
      moved ||= Math.hypot(event.offsetX - offsetX, event.offsetY - offsetY) > CLICK_SLOP;
      const point = this.#toScene(event, start);
      if (swiping) this.#swipe = Math.max(0.02, Math.min(0.98, event.offsetX / width));
      else if (tool) tool.move(point);
      else if (moved) Object.assign(this.#view, { x: this.#view.x + anchor[0] - point[0], y: this.#view.y + anchor[1] - point[1] });
      this.draw();
    };
    this.canvas.onpointerup = (event) => {
      this.canvas.onpointermove = this.canvas.onpointerup = null;
      tool?.up(moved);
      if (!moved && button === 0) this.onClick?.(anchor, event);
      this.draw();
    };
  }
}

export function pathOf(rings) {
  const path = new Path2D();
  for (const ring of rings) {
    ring.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
    path.closePath();
  }
  return path;
}

export function stroke(context, path, scale, colour, width = 2) {
  context.lineJoin = "round";
  for (const [style, pixels] of [["rgb(0 0 0 / 55%)", width + 1.5], [colour, width]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: pixels / scale });
    context.stroke(path);
  }
}

/** The view that shows a box with its surroundings. */
export function viewOf({ x, y, width, height }, atLeast, atMost) {
  return { x: x + width / 2, y: y + height / 2, span: Math.min(atMost, Math.max(atLeast, 1.8 * Math.max(width, height))) };
}
