// The Review page. The browser owns the cursor, so a key always votes on the region that is on screen.
import { annotator, onNameChangeElsewhere, requireName } from "./annotator.js";
import { explain, post } from "./api.js";
import { Cards } from "./cards.js";
import { askCorrection } from "./correction.js";
import { bindKeys, button, el, every, fill, notify, openDialog, segmented, select } from "./dom.js";
import { evidencePanel, showReasons } from "./evidence.js";
import { Outbox } from "./outbox.js";
import { withOwnVotes } from "./own_votes.js";
import { pathOf, stroke, Viewer, viewOf } from "./viewer.js";
import { classOptions, stateChip, STATES, UNKNOWN_CLASS, voteChip } from "./words.js";

const FILTERS = {
  open: ["Not reviewed", ["ambiguous", "passed", "machine_accepted", "machine_rejected"]],
  waiting: ["Waiting for a person", ["ambiguous", "passed"]],
  audit: ["Audit (blind)"],
  contested: ["To adjudicate"],
  doubted: ["Second look"],
  ...Object.fromEntries(Object.entries(STATES).filter(([state]) => state !== "blind").map(([state, [label]]) => [state, [label, [state]]])),
};
const KEYS = [
  ["A", "Accept"], ["R", "Reject"], ["U", "Unsure"], ["B", "Bad imagery"],
  ["C", "Correct the class or direction"], ["W", "Right change, wrong outline"],
  ["S or →", "Skip"], ["←", "Back"], ["Z", "Undo your last vote"],
  ["O", "Outline on or off"], ["1 2 3", "Side by side, swipe, flicker"],
  ["+ − 0", "Zoom in, out, reset; or use the wheel, and drag to pan"], ["J", "The judge's reasons and examples"],
  ["G", "The project's guidelines"], ["?", "These keys"],
];
const ALL_DONE = {
  open: "Regions appear here as a run finishes each pair. Choose another class or state, or see the Overview for the next step.",
  audit: "When the audit has all its votes, a reviewer closes it on the Agreement page.",
  contested: "Regions appear here when their votes differ, or one is unsure.",
  doubted: "Verdicts appear here when the other verdicts on their class contradict them.",
};
const MORE_MAY_COME = "Changes that no prompt proposed are looked for in the background, and appear here by themselves. If none come within a minute, choose another class.";
const DECIDED = ["contested", "doubted", "accepted", "rejected", "unsure", "bad_imagery"];
const FIXED = { gold: "Gold", settled: "Settled by a ruling" };
const DONE = { accept: "accepted", reject: "rejected", unsure: "unsure", bad_imagery: "bad imagery" };
const UNDO_DEPTH = 100;
const SETTLED = 400;

class Deck {
  /** The card whose images are on the canvas: the only one that can be voted on. */
  #shown = null;
  #linked = Number(new URLSearchParams(location.search).get("region"));
  #shownAt = 0; #drawnEvidence = ""; #outlined = true; #refreshTimer = 0;
  /** The buttons under the images, each with its key. */
  #actions = [
    ["Accept", "A", () => this.#vote("accept"), "accept"],
    ["Reject", "R", () => this.#vote("reject"), "reject"],
    ["Unsure", "U", () => this.#vote("unsure")],
    ["Bad imagery", "B", () => this.#vote("bad_imagery")],
    ["Correct", "C", () => this.#correct()],
    ["Wrong outline", "W", () => this.#vote("accept", { wrong_outline: true })],
    ["Skip", "S", () => this.#skip()],
    ["Undo", "Z", () => this.#undo()],
    ["Guide", "G", () => this.#showGuidelines()],
    ["Keys", "?", () => this.#showKeys()],
  ];

  constructor(root, data, signal) {
    Object.assign(this, { root, data });
    this.viewer = new Viewer(signal);
    this.outbox = new Outbox(root, data.workspace, signal, () => this.#refreshSoon());
    this.#build();
    this.#bind(signal);
    this.#restart(this.#linked);
    every(1500, signal, () => {
      if (document.hidden) return;
      this.cards.replenish();
      if (performance.now() - this.#shownAt > SETTLED) this.cards.refresh();
    });
    this.#askName(false);
    onNameChangeElsewhere(signal, () => {
      this.nameButton.textContent = annotator() ?? "Give your name";
      this.#restart();
    });
    const release = () => post("queue/release", {}, true).catch(() => {});
    addEventListener("pagehide", release, { signal });
    signal.addEventListener("abort", release);
  }

  #build() {
    const restart = () => this.#restart();
    this.classFilter = select("Class", [["", "All classes"], ...classOptions(this.data.classes)], sessionStorage.getItem("changeboard.class"), restart);
    const offered = Object.entries(FILTERS).filter(([key]) => ({ audit: this.data.audit, contested: this.data.reviewer, doubted: this.data.reviewer })[key] ?? true);
    const first = new URLSearchParams(location.search).has("audit") ? "audit" : sessionStorage.getItem("changeboard.state");
    this.stateFilter = select("State", offered.map(([key, [label]]) => [key, label]), first, restart);
    this.modes = segmented([["side", "Side by side", "1"], ["swipe", "Swipe", "2"], ["flicker", "Flicker", "3"]], (mode) => this.viewer.setMode(mode));
    this.modes.choose("side");
    this.outlineButton = button("Outline", "O", () => this.#toggleOutline());
    this.outlineButton.setAttribute("aria-pressed", true);
    this.nameButton = button("", "", () => this.#askName(true), "person");
    this.nameButton.hidden = Boolean(this.data.account);
    this.heading = el("div.heading");
    this.progress = el("div.progress");
    this.last = el("span.quiet.name.last", { "aria-live": "polite" });
    this.message = el("div.message");
    this.panel = el("aside");
    this.viewer.element.append(this.message);
    fill(this.root, el("div.layout", {},
      el("main", {},
        el("div.row", {}, this.classFilter, this.stateFilter, this.progress, this.last, this.outbox.badge, this.nameButton),
        el("div.row", {}, this.heading, this.modes.element, this.outlineButton),
        this.viewer.element,
        el("div.row.actions", {}, this.#actions.map((action) => button(...action)))),
      this.panel));
  }

  #bind(signal) {
    bindKeys(this.root, signal, {
      ...Object.fromEntries(this.#actions.map(([, key, action]) => [key.toLowerCase(), action])),
      arrowright: () => this.#skip(),
      arrowleft: () => this.cards.move(-1),
      o: () => this.#toggleOutline(),
      j: () => this.#shown && showReasons(this.#shown, this.root),
      1: () => this.modes.choose("side"),
      2: () => this.modes.choose("swipe"),
      3: () => this.modes.choose("flicker"),
      "+": () => this.viewer.zoom(1.5),
      "=": () => this.viewer.zoom(1.5),
      "-": () => this.viewer.zoom(1 / 1.5),
      0: () => this.viewer.lookAt(),
    });
  }

  async #askName(again) {
    const before = annotator();
    this.nameButton.textContent = before ?? "Give your name";
    if (again) post("queue/release", {}).catch(() => {});
    this.nameButton.textContent = (await requireName(this.root, again)) ?? "Give your name";
    // Cards are leased to a person, so another name gets its own.
    if (again || annotator() !== before) this.#restart(before ? 0 : this.#linked);
  }

  async #restart(firstRegion) {
    sessionStorage.setItem("changeboard.class", this.classFilter.value);
    sessionStorage.setItem("changeboard.state", this.stateFilter.value);
    const states = FILTERS[this.stateFilter.value][1];
    const filter = { class_name: this.classFilter.value || null, ...(states ? { states } : { pile: this.stateFilter.value }) };
    this.classFilter.disabled = filter.pile === "audit";
    const pendingIds = () => this.outbox.pending.map((event) => event.region_id);
    const cards = new Cards(filter, pendingIds, () => cards === this.cards && this.#render());
    this.cards = cards;
    this.#render();
    if (firstRegion) {
      history.replaceState(history.state, "", location.pathname);
      await cards.open(firstRegion, { linked: true }).catch((error) => notify(this.root, explain(error)));
    }
    cards.replenish();
  }

  #render() {
    const card = this.cards.current?.bitmaps ? this.cards.current : null;
    const moved = card !== this.#shown;
    if (moved) this.#showImages(card);
    const own = card && this.#asLeft(card);
    const evidence = JSON.stringify([card?.id, card?.state, own?.claim, own?.vote, card?.fixed, card?.wrong_outline, card?.is_current, card?.evidence, card?.votes]);
    if (evidence !== this.#drawnEvidence) {
      this.#drawnEvidence = evidence;
      fill(this.heading, own && this.#headingOf(own));
      const showEvidence = () => evidence === this.#drawnEvidence && fill(this.panel, card && evidencePanel(card, this.root));
      // The images are painted first: the panel takes longer to lay out than they do.
      if (moved && !document.hidden) requestAnimationFrame(() => setTimeout(showEvidence));
      else showEvidence();
    }
    this.message.hidden = Boolean(card);
    if (!card) fill(this.message, this.#whyEmpty());
    if (this.cards.progress) {
      const { done, total, text } = this.cards.progress;
      fill(this.progress, el("progress", { value: done, max: total || 1 }), el("span.quiet.name", {}, text));
    }
  }

  #asLeft(card) {
    return withOwnVotes(card, this.outbox.sent, this.data.classes);
  }

  /** In the queue a person's own vote stands in for the verdict, so that gold stays like any other card. */
  #headingOf(card) {
    return [
      el("h1", { title: card.claim }, card.claim),
      (!card.vote || card.fixed || DECIDED.includes(this.stateFilter.value)) && stateChip(card),
      card.fixed ? el("span.chip.waiting", {}, FIXED[card.fixed]) : card.vote && voteChip(card.vote),
      card.is_current === false && card.origin !== "segment" && el("span.chip.discarded", {}, "Superseded"),
    ];
  }

  #showImages(card) {
    [this.#shown, this.#shownAt] = [card, performance.now()];
    this.root.dataset.region = card?.id ?? "";
    if (!card) return this.viewer.show(null, null, null);
    const path = pathOf(card.outline);
    this.viewer.overlay = (context, scale) => this.#outlined && stroke(context, path, scale, "#ffdd00");
    this.viewer.show(card.bitmaps, card.window, viewOf(card.box, 150, Math.max(card.window.width, card.window.height)));
    this.#refreshSoon();
  }

  #whyEmpty() {
    const { current, error, drained, skipped, heldByColleagues } = this.cards;
    if (current?.error || (!current && error)) return el("p", {}, explain(current?.error ?? error));
    if (current || !drained) return el("p.quiet", {}, "Loading…");
    const [title, more] = heldByColleagues
      ? ["The rest is held by colleagues", `Regions that they hold: ${heldByColleagues}. Any that they leave come to you here.`]
      : this.classFilter.value && this.stateFilter.value === "open"
        ? ["Nothing waits in this class", MORE_MAY_COME]
        : ["All done under this filter", ALL_DONE[this.stateFilter.value] ?? ALL_DONE.open];
    return [
      el("h2", {}, title),
      el("p.quiet", {}, more),
      skipped > 0 && button(`Show the ${skipped} skipped again`, "", () => this.#restart()),
    ];
  }

  #refreshSoon() {
    clearTimeout(this.#refreshTimer);
    this.#refreshTimer = setTimeout(() => this.cards.refresh(), SETTLED);
  }

  #vote(answer, details = {}, card = this.#shown) {
    if (!card) return;
    if (!annotator()) return this.#askName(false);
    const { screen, judge, neighbours = [] } = card.evidence ?? {};
    const { class_name, direction } = this.#asLeft(card);
    if (answer === "accept" && (details.class_name ?? class_name) === UNKNOWN_CLASS) return this.#correct(details);
    const event = this.outbox.add({
      region_id: card.id,
      annotator: annotator(),
      answer,
      // The claim on screen may be an earlier vote's correction.
      ...(answer === "accept" && { class_name, direction }),
      ...details,
      audit_id: card.audit_id,
      overrules: Boolean(card.votes),
      milliseconds: Math.round(performance.now() - this.#shownAt),
      shown: {
        mode: card.blind ? "blind" : card.votes ? "adjudication" : "assisted",
        claim: [class_name, direction],
        linked: card.linked,
        screen: screen?.outcome,
        judge: judge && [judge.outcome, judge.hypotheses.map((h) => [h.real ? h.claim : null, h.score])],
        neighbours: neighbours.map((neighbour) => neighbour.id),
      },
    });
    this.last.textContent = `Last: ${DONE[answer]}${details.class_name ? ` as ${details.class_name}` : ""}${details.wrong_outline ? ", wrong outline" : ""}`;
    card.voted = true;
    this.#undoable = [...this.#undoable, event].map(({ event_id, region_id, annotator }) => ({ event_id, region_id, annotator }));
    if (card === this.cards.current) this.cards.move(1);
  }

  #skip() {
    if (this.#shown && !this.#shown.voted) this.last.textContent = "Last: skipped";
    this.cards.move(1);
  }

  get #undoable() {
    return JSON.parse(sessionStorage.getItem(`changeboard.undo.${this.data.workspace}`) ?? "[]");
  }

  set #undoable(events) {
    sessionStorage.setItem(`changeboard.undo.${this.data.workspace}`, JSON.stringify(events.slice(-UNDO_DEPTH)));
  }

  #undo() {
    const last = this.#undoable.findLast((event) => event.annotator === annotator());
    if (!last) return notify(this.root, "You have no vote to undo in this tab.");
    this.#undoable = this.#undoable.filter((event) => event.event_id !== last.event_id);
    this.outbox.add({ region_id: last.region_id, annotator: last.annotator, answer: "undo", undoes: last.event_id });
    this.last.textContent = "Last: vote undone";
    this.cards.open(last.region_id).then(() => (this.cards.current.voted = false), (error) => notify(this.root, explain(error)));
  }

  #correct(details = {}) {
    const card = this.#shown;
    if (card) askCorrection(this.root, this.data, this.#asLeft(card), (correction) => this.#vote("accept", { ...details, ...correction }, card));
  }

  #toggleOutline() {
    this.#outlined = !this.#outlined;
    this.outlineButton.setAttribute("aria-pressed", this.#outlined);
    this.viewer.draw();
  }

  #showGuidelines() {
    const text = this.data.guidelines.trim() || "This project has no guidelines yet. An admin writes them on the Project page.";
    const dialog = openDialog(this.root, el("h2", {}, "Guidelines"), el("p.guidelines", {}, text), button("Close", "Esc", () => dialog.close()));
    dialog.scrollTop = 0;
  }

  #showKeys() {
    const dialog = openDialog(this.root, el("h2", {}, "Keys"),
      el("div.keys", {}, KEYS.flatMap(([key, meaning]) => [el("kbd", {}, key), el("span", {}, meaning)])),
      button("Close", "Esc", () => dialog.close()));
  }
}

export const start = (root, data, signal) => new Deck(root, data, signal);
