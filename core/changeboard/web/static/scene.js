// The Scenes page: a whole pair with its regions, and the tools that add and mend outlines.
import { requireName } from "./annotator.js";
import { bitmap, explain, get, post } from "./api.js";
import { bindKeys, button, el, every, fill, notify, segmented, select } from "./dom.js";
import { followView } from "./detail.js";
import { pathOf, stroke, Viewer, viewOf } from "./viewer.js";
import { classOptions, DIRECTIONS, stateChip, STATES } from "./words.js";

const TOOLS = [["review", "Review", "V"], ["box", "Add", "A"], ["select", "Select", "E"], ["redraw", "Redraw", "D"], ["split", "Split", "X"]];
const HINTS = {
  review: "Click a region to review it. Drag to pan, and use the wheel to zoom.",
  box: "Drag a box around a change that was missed. The right button pans.",
  select: "Click a region to redraw or split it. Shift-click several to merge them.",
  redraw: "Click a region, then drag around the object's true edge.",
  split: "Click a region, then drag a line right across it.",
};

class Scene {
  #scene = null; #pictures = {}; #selected = []; #drawn = null;
  #tool = "review"; #layer = "images"; #outlined = true;
  #hidden = new Set(["discarded"]);

  constructor(root, data, signal) {
    Object.assign(this, { root, data, viewer: new Viewer(signal) });
    const query = new URLSearchParams(location.search);
    const label = ({ name, split }) => (split ? `${name} (${split})` : name);
    this.pair = select("Pair", data.pairs.map((pair) => [pair.id, label(pair)]), query.get("pair"), () => this.#open());
    this.offered = data.reviewer ? TOOLS : TOOLS.slice(0, 2);
    this.#build();
    this.viewer.overlay = (context, scale) => this.#drawRegions(context, scale);
    this.viewer.onClick = (point, event) => this.#click(point, event.shiftKey);
    bindKeys(root, signal, {
      ...Object.fromEntries(this.offered.map(([tool, , key]) => [key.toLowerCase(), () => this.tools.choose(tool)])),
      m: () => this.#merge(),
      o: () => { this.#outlined = !this.#outlined; this.viewer.draw(); },
      arrowleft: () => this.#step(-1),
      arrowright: () => this.#step(1),
      0: () => this.viewer.lookAt(),
    });
    let ticks = 0;
    every(1000, signal, () => {
      ticks += 1;
      if (!document.hidden && (this.#scene?.fitting || ticks % 5 === 0)) this.#load().catch(() => {});
    });
    this.#open(Number(query.get("region")));
  }

  #build() {
    this.classFilter = select("Class", [["", "All classes"], ...classOptions(this.data.classes)], "", () => this.#render());
    this.newClass = select("Class of the new region", classOptions(this.data.classes));
    this.newDirection = select("Direction of the new region", DIRECTIONS);
    this.fit = el("input", { type: "checkbox", checked: true, onchange: () => this.fit.blur() });
    this.panel = el("aside");
    this.message = el("div.message");
    this.viewer.element.append(this.message);
    this.tools = segmented(this.offered, (tool) => this.#setTool(tool));
    const layers = segmented([["images", "Imagery"], ["maps", "Class maps"]], (layer) => {
      this.#layer = layer;
      if (this.#scene) this.#showLayer(null);
    });
    layers.choose("images");
    this.tools.choose("review");
    fill(this.root, el("div.layout.narrow", {},
      el("main", {},
        el("div.row", {}, button("←", "", () => this.#step(-1), "repeats"), this.pair, button("→", "", () => this.#step(1), "repeats"),
          this.classFilter, layers.element, el("span.grow"), this.tools.element),
        this.viewer.element),
      this.panel));
  }

  #step(by) {
    const index = this.pair.selectedIndex + by;
    if (index < 0 || index >= this.pair.length) return;
    this.pair.selectedIndex = index;
    this.#open();
  }

  async #open(regionId) {
    history.replaceState(history.state, "", `?pair=${this.pair.value}`);
    [this.#scene, this.#pictures, this.#selected] = [null, {}, regionId ? [regionId] : []];
    this.#say("Loading…");
    this.#prepare();
    try {
      if (!(await this.#load())) return;
    } catch (error) {
      return this.#say(explain(error));
    }
    const { width, height } = this.#scene.bounds;
    const span = Math.max(width, height);
    await this.#showLayer({ x: width / 2, y: height / 2, span });
    const region = this.#scene?.regions.find(({ id }) => id === regionId);
    if (region) this.viewer.lookAt(viewOf(region.box, 220, span));
  }

  /** Has the models loaded and this pair encoded before the first box is drawn. */
  #prepare() {
    post("edits/prepare", { pair_id: Number(this.pair.value) }).catch(() => {});
  }

  /** False if the person has moved to another pair meanwhile. */
  async #load() {
    const pair = this.pair.value;
    const scene = await get(`scenes/${pair}`);
    if (pair !== this.pair.value) return false;
    const unchanged = this.#scene && JSON.stringify(scene) === this.loaded;
    this.loaded = JSON.stringify(scene);
    if (unchanged) return true;
    this.#scene = scene;
    for (const region of scene.regions) region.path = pathOf(region.outline);
    this.#render();
    return true;
  }

  async #showLayer(home) {
    const [layer, pictures] = [this.#layer, this.#pictures];
    try {
      pictures[layer] ??= await Promise.all(this.#scene[layer].map(bitmap));
    } catch (error) {
      return this.#say(explain(error));
    }
    if (pictures !== this.#pictures || layer !== this.#layer) return;
    this.#say("");
    const { bounds, images } = this.#scene;
    followView(this.viewer, images, bounds, layer === "images" ? pictures[layer][0].width / bounds.width : 1);
    this.viewer.show(pictures[layer], this.#scene.bounds, home);
    this.root.dataset.pair = this.pair.value;
    this.#render();
  }

  #say(text) {
    fill(this.message, el("p", {}, text)).hidden = !text;
  }

  get #inClass() {
    return (this.#scene?.regions ?? []).filter((region) => ["", region.class_name].includes(this.classFilter.value));
  }

  get #visible() {
    return this.#inClass.filter((region) => !this.#hidden.has(region.state) || this.#selected.includes(region.id));
  }

  get #chosen() {
    return this.#visible.filter((region) => this.#selected.includes(region.id));
  }

  #drawRegions(context, scale) {
    const style = getComputedStyle(this.root);
    for (const region of this.#outlined ? this.#visible : []) {
      const colour = style.getPropertyValue(`--${STATES[region.state][1]}`);
      Object.assign(context, { fillStyle: colour, globalAlpha: 0.16 });
      context.fill(region.path, "evenodd");
      context.globalAlpha = 1;
      stroke(context, region.path, scale, colour, 1.5);
    }
    for (const region of this.#chosen) stroke(context, region.path, scale, "#fff", 2.5);
    if (!this.#drawn) return;
    const path = new Path2D();
    const [[x, y], [endX, endY]] = [this.#drawn[0], this.#drawn.at(-1)];
    if (this.#tool === "box") path.rect(x, y, endX - x, endY - y);
    else for (const point of this.#drawn) path.lineTo(...point);
    stroke(context, path, scale, "#ffdd00");
  }

  #setTool(tool) {
    this.#tool = tool;
    if (tool === "box") this.#prepare();
    const drawing = ["box", "redraw", "split"].includes(tool);
    this.viewer.canvas.style.cursor = drawing ? "crosshair" : "pointer";
    this.viewer.tool = drawing && {
      down: (point) => (this.#drawn = [point]),
      move: (point) => this.#drawn.push(point),
      up: (moved) => {
        if (moved) this.#finishDrawing(this.#drawn);
        this.#drawn = null;
      },
    } || null;
    this.#render();
  }

  #click([x, y], adding) {
    if (this.#tool === "box") return;
    const probe = new OffscreenCanvas(1, 1).getContext("2d");
    const [hit] = this.#visible.filter((region) => probe.isPointInPath(region.path, x, y, "evenodd")).sort((a, b) => a.area - b.area);
    if (hit && this.#tool === "review") return location.assign(`review?region=${hit.id}`);
    const others = adding ? this.#selected.filter((id) => id !== hit?.id) : [];
    this.#selected = hit && !(adding && this.#selected.includes(hit.id)) ? [...others, hit.id] : others;
    this.#render();
  }

  #finishDrawing(points) {
    if (this.#tool === "box") {
      const claim = { class_name: this.newClass.value, direction: this.newDirection.value };
      return this.#edit("box", { pair_id: Number(this.pair.value), corners: [points[0], points.at(-1)], ...claim, fit: this.fit.checked });
    }
    if (this.#chosen.length !== 1) return notify(this.root, "Click one region first.");
    this.#edit(this.#tool, { region_id: this.#chosen[0].id, points });
  }

  #merge() {
    if (this.#chosen.length < 2) return notify(this.root, "Shift-click two or more regions first, with Select.");
    this.#edit("merge", { region_ids: this.#chosen.map(({ id }) => id) });
  }

  async #edit(kind, fields) {
    const annotator = await requireName(this.root);
    if (!annotator) return;
    const pair_id = Number(this.pair.value);
    try {
      this.#selected = (await post(`edits/${kind}`, { ...fields, annotator, workspace: this.data.workspace })).region_ids;
      await Promise.all([post("edits/finish", { pair_id }), this.#load()]);
      await this.#load();
    } catch (error) {
      notify(this.root, explain(error));
    }
  }

  #render() {
    this.viewer.draw();
    const scene = this.#scene;
    if (!scene) return;
    fill(this.panel,
      scene.synthetic && el("div", {}, el("span.chip.unsure", {}, "Synthetic scene")),
      !scene.processed && el("p", {}, scene.error ?? "This pair is not processed yet. Press Run on the Overview."),
      el("section", {}, el("p.quiet", {}, HINTS[this.#tool], " O hides the outlines."),
        this.#tool === "box" && [el("div.row", {}, this.newClass, this.newDirection), el("label", {}, this.fit, "Fit the box to the object")],
        scene.fitting && el("p", {}, "Fitting the new outline…"),
        this.#chosen.slice(0, 3).map((region) => el("div.chosen", {}, el("a", { href: `review?region=${region.id}` }, region.claim), stateChip(region))),
        this.#chosen.length > 1 && button(`Merge ${this.#chosen.length} regions`, "M", () => this.#merge())),
      this.#layer === "maps" ? this.#classLegend() : this.#stateLegend(),
      scene.wrong_outlines.length > 0 && el("section", {}, el("h3", {}, "Voted “wrong outline”"), scene.wrong_outlines.map((region) => this.#mendLink(region))));
  }

  #mendLink(region) {
    const { name } = this.data.pairs.find(({ id }) => id === region.pair_id) ?? { name: "a new pair" };
    return button(`${region.claim}: ${name}, ${region.cells[0]}`, "", () => {
      this.pair.value = region.pair_id;
      this.tools.choose("redraw");
      this.#open(region.id);
    }, "link");
  }

  #classLegend() {
    return el("section", {}, el("h3", {}, "Classes"),
      this.data.classes.map(({ name, colour }) => el("label", {}, el("i.swatch", { style: { background: colour } }), el("span.name", {}, name))));
  }

  #stateLegend() {
    const rows = Object.entries(STATES).map(([state, [label, tone]]) => {
      const count = this.#inClass.filter((region) => region.state === state).length;
      const onchange = () => {
        if (!this.#hidden.delete(state)) this.#hidden.add(state);
        this.#render();
      };
      return count > 0 && el("label", {}, el("input", { type: "checkbox", checked: !this.#hidden.has(state), onchange }),
        el(`i.swatch.${tone}`), el("span.grow", {}, label), el("span.quiet", {}, count));
    });
    const none = this.#scene.processed && !rows.some(Boolean) && el("p.quiet", {}, "No change was found here.");
    return el("section", {}, el("h3", {}, "Regions"), rows, none);
  }
}

export const start = (root, data, signal) => new Scene(root, data, signal);
