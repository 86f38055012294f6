// The Gallery page: browse the examples that teach the judge, find similar ones, correct or retire them.
import { requireName } from "./annotator.js";
import { bitmap, explain, get, post, thumbnail } from "./api.js";
import { askCorrection } from "./correction.js";
import { bindKeys, button, el, fill, notify, select } from "./dom.js";
import { Outbox } from "./outbox.js";
import { pathOf, stroke, Viewer, viewOf } from "./viewer.js";
import { classOptions, stateChip } from "./words.js";

const GROUPS = { teaching: "Teaching", held_out: "Held out", retired: "Retired" };
const EMPTY = {
  teaching: "No example here. Every region that you accept or reject in Review joins the gallery.",
  held_out: "Verdicts on val and test pairs appear here. They count, but teach nothing.",
  retired: "Examples that you retire appear here. They keep their verdict, but teach nothing.",
};

class Gallery {
  #page = 0; #similarTo = null; #chosenId = null; #requests = 0; #gold = new Set();

  constructor(root, data, signal) {
    Object.assign(this, { root, data, viewer: new Viewer(signal) });
    this.outbox = new Outbox(root, data.workspace, signal, () => this.#load());
    const restart = () => this.#browse(null);
    this.className = select("Class", [["", "All classes"], ...classOptions(data.classes)], "", restart);
    this.verdict = select("Verdict", [["", "Both verdicts"], ["accepted", "Accepted"], ["rejected", "Rejected"]], "", () => this.#browse(this.#similarTo));
    this.group = select("Group", Object.entries(GROUPS), "", restart);
    this.paging = el("div.row.grow");
    this.grid = el("div.grid");
    this.details = el("section");
    this.panel = el("aside", { hidden: true }, this.viewer.element, this.details);
    fill(root, el("div.layout.wide", {},
      el("main", {}, el("div.row", {}, this.className, this.verdict, this.group, this.paging, this.outbox.badge), this.grid),
      this.panel));
    bindKeys(root, signal, {});
    this.#load();
  }

  #browse(similarTo, page = 0) {
    [this.#similarTo, this.#page] = [similarTo, page];
    this.#chosenId = similarTo;
    this.panel.hidden = !similarTo;
    this.grid.scrollTop = 0;
    this.#load();
  }

  async #load() {
    const request = ++this.#requests;
    const query = { class_name: this.className.value, verdict: this.verdict.value, group: this.group.value, similar_to: this.#similarTo, page: this.#page };
    try {
      const found = await get("gallery", query);
      if (request !== this.#requests) return;
      this.#showList(found);
      await this.#choose(this.#chosenId ?? found.examples[0]?.id);
    } catch (error) {
      notify(this.root, explain(error));
    }
  }

  #showList({ total, page_size, groups, examples }) {
    for (const option of this.group.options) option.text = `${GROUPS[option.value]} (${groups[option.value]})`;
    for (const { id, gold } of examples) this.#gold[gold ? "add" : "delete"](id);
    const first = this.#page * page_size;
    fill(this.paging,
      this.#similarTo && button("Most similar first ✕", "", () => this.#browse(null)),
      el("span.grow"),
      total > 0 && el("span.quiet", {}, `${first + 1}–${first + examples.length} of ${total}`),
      this.#page > 0 && button("Previous", "", () => this.#browse(this.#similarTo, this.#page - 1), "repeats"),
      first + page_size < total && button("Next", "", () => this.#browse(this.#similarTo, this.#page + 1), "repeats"));
    fill(this.grid, examples.length ? examples.map((example) => this.#tile(example)) : el("p.quiet.empty", {}, EMPTY[this.group.value]));
  }

  #tile(example) {
    const onclick = () => this.#choose(example.id).catch((error) => notify(this.root, explain(error)));
    return el(`button.tile.${example.state}`, { onclick, "data-region": example.id },
      el("img", { src: thumbnail(this.root, example.id), alt: "Before and after", loading: "lazy" }),
      el("span.name", {}, example.claim),
      el("span.row", {}, stateChip(example), example.gold && el("span.chip.waiting", {}, "gold"), example.similarity !== null && el("b", {}, example.similarity.toFixed(2))));
  }

  async #choose(regionId) {
    if (!regionId) return;
    this.#chosenId = regionId;
    for (const tile of this.grid.children) tile.setAttribute("aria-pressed", tile.dataset.region === String(regionId));
    const { card } = await get(`cards/${regionId}`);
    const images = await Promise.all(card.images.map(bitmap));
    if (regionId !== this.#chosenId) return;
    this.panel.hidden = false;
    this.panel.dataset.region = regionId;
    const path = pathOf(card.outline);
    this.viewer.overlay = (context, scale) => stroke(context, path, scale, "#ffdd00");
    this.viewer.show(images, card.window, viewOf(card.box, 90, Math.max(card.window.width, card.window.height)));
    const [accepted, gold] = [card.state === "accepted", this.#gold.has(card.id)];
    fill(this.details,
      el("div.heading", {}, el("h1", {}, card.claim), stateChip(card)),
      el("p.quiet", {}, [card.pair.name, card.pair.synthetic && "synthetic", `${card.area} px`, card.retired && "retired"].filter(Boolean).join(" · ")),
      el("div.row.actions", {},
        button("Find similar", "", () => this.#browse(card.id), "primary"),
        this.data.reviewer && [
          button(accepted ? "Reject instead" : "Accept instead", "", () => this.#overrule(card, accepted ? "reject" : "accept")),
          button("Correct", "", () => askCorrection(this.root, this.data, card, (claim) => this.#overrule(card, "accept", claim))),
          button(card.retired ? "Restore" : "Retire", "", () => this.#mark("retire", card, { retired: !card.retired })),
          button(gold ? "Not gold" : "Make gold", "", () => this.#mark("gold", card, { gold: !gold })),
        ]),
      this.data.reviewer && el("p.quiet", {}, "A correction overrules the earlier votes. A retired example keeps its verdict, but no longer teaches. Gold is mixed into annotators' cards to measure them."));
  }

  async #overrule(card, answer, { class_name, direction } = card) {
    const annotator = await requireName(this.root);
    const claim = answer === "accept" && { class_name, direction };
    const shown = { mode: "gallery", claim: [card.class_name, card.direction] };
    if (annotator) this.outbox.add({ region_id: card.id, annotator, answer, ...claim, overrules: true, shown });
  }

  #mark(how, card, fields) {
    post(`gallery/${how}`, { workspace: this.data.workspace, region_id: card.id, ...fields })
      .then(() => this.#load(), (error) => notify(this.root, explain(error)));
  }
}

export const start = (root, data, signal) => new Gallery(root, data, signal);
