// The browser's place in the review queue, with the cards ahead fetched and their images decoded.
import { bitmap, get, post } from "./api.js";

const AHEAD = 14;
const URGENT = 4;
const BATCH = 12;
const KEPT_BEHIND = 30;
const IDLE_ASK = 3000;

export class Cards {
  progress = null;
  error = null;
  heldByColleagues = 0;
  /** The server had nothing more to give when it was last asked. */
  drained = false;
  #list = []; #position = 0; #asking = false; #askedAt = 0;
  #filter; #pendingIds; #onChange;

  constructor(filter, pendingIds, onChange) {
    [this.#filter, this.#pendingIds, this.#onChange] = [filter, pendingIds, onChange];
  }

  get current() {
    return this.#list[this.#position];
  }

  get skipped() {
    return this.#list.filter((card) => !card.voted).length;
  }

  move(step) {
    this.#position = Math.max(0, Math.min(this.#list.length, this.#position + step));
    this.#onChange();
    this.replenish();
  }

  /** Go to a region, whether or not the queue has given it. */
  async open(regionId, marks = {}) {
    if (!this.#list.some((card) => card.id === regionId)) {
      const { card, progress } = await get(`cards/${regionId}`, { class_name: this.#filter.class_name, pile: this.#filter.pile });
      this.progress = progress;
      if (!this.#list.some(({ id }) => id === regionId)) this.#list.splice(this.#position, 0, { ...card, ...marks });
    }
    this.move(this.#list.findIndex((card) => card.id === regionId) - this.#position);
  }

  /** Fetch the present card's evidence again: neighbours and the judge move with every verdict. */
  async refresh() {
    const card = this.current;
    if (!card) return;
    const fresh = await get(`cards/${card.id}`, { class_name: this.#filter.class_name, pile: this.#filter.pile }).catch(() => null);
    if (!fresh) return;
    // A card keeps its kind: the person may be looking at it as an audit starts or ends.
    if (fresh.card.blind === card.blind) Object.assign(card, fresh.card);
    this.progress = fresh.progress;
    this.#onChange();
  }

  async replenish() {
    this.#decode();
    const resting = this.drained && Date.now() - this.#askedAt < IDLE_ASK;
    if (this.#asking || resting || this.#list.length - this.#position > AHEAD) return;
    [this.#asking, this.#askedAt] = [true, Date.now()];
    try {
      const without = [...this.#list.slice(-5000).map((card) => card.id), ...this.#pendingIds()];
      const { cards, progress, held_by_colleagues } = await post("queue", { ...this.#filter, without, count: BATCH });
      this.#list.push(...cards.filter((card) => !this.#list.some(({ id }) => id === card.id)));
      Object.assign(this, { progress, heldByColleagues: held_by_colleagues, error: null, drained: cards.length < BATCH });
    } catch (error) {
      this.error = error;
    }
    this.#asking = false;
    this.#onChange();
    if (!this.error) this.replenish();
  }

  #decode() {
    this.#list[this.#position - KEPT_BEHIND]?.bitmaps?.forEach((image) => image.close());
    delete this.#list[this.#position - KEPT_BEHIND]?.bitmaps;
    const ahead = this.#list.slice(this.#position, this.#position + AHEAD);
    for (const [distance, card] of ahead.entries()) {
      // Far ones load in turn: all at once, they would take every core from the next key press.
      if (card.bitmaps || card.loading || (distance >= URGENT && ahead.some(({ loading }) => loading))) continue;
      card.loading = true;
      Promise.all(card.images.map(bitmap))
        .then((bitmaps) => Object.assign(card, { bitmaps, error: null }), (error) => (card.error = error))
        .then(() => {
          card.loading = false;
          if (card === this.current) this.#onChange();
          if (!ahead.some(({ error }) => error)) this.#decode();
        });
    }
  }
}
