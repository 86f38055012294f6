import { el } from "./dom.js";

export const STATES = {
  ambiguous: ["Ambiguous", "waiting"],
  passed: ["Passed the screen", "waiting"],
  proposed: ["Not screened yet", "waiting"],
  machine_accepted: ["Accepted by the judge", "judged"],
  machine_rejected: ["Rejected by the judge", "doubted"],
  discarded: ["Discarded by the screen", "discarded"],
  accepted: ["Accepted", "accepted"],
  rejected: ["Rejected", "rejected"],
  unsure: ["Unsure", "unsure"],
  bad_imagery: ["Bad imagery", "unsure"],
  blind: ["In the audit", "discarded"],
};

export const ANSWERS = { accept: "accepted", reject: "rejected", unsure: "unsure", bad_imagery: "bad_imagery" };

export const UNKNOWN_CLASS = "(unknown)";

export const DIRECTIONS = [["appeared", "appeared"], ["disappeared", "disappeared"], ["modified", "modified"]];

export const classOptions = (classes) => classes.filter((entry) => !entry.background).map(({ name }) => [name, name]);

export function voteChip({ answer, wrong_outline }) {
  const [label, tone] = STATES[ANSWERS[answer]];
  return el(`span.chip.${tone}`, {}, `Your vote: ${label}${wrong_outline ? " · wrong outline" : ""}`);
}

export function stateChip(region) {
  if (region.origin === "segment" && !region.source) return el("span.chip.waiting", { title: "No prompt proposed it. It counts only if you accept it." }, "A guess, to learn from");
  const [label, tone] = STATES[region.state];
  const notes = [region.judged_claim && `as “${region.judged_claim}”`, region.source !== "human" && region.source, region.inherited && "inherited", region.wrong_outline && "wrong outline"];
  return el(`span.chip.${tone}`, {}, [label, ...notes.filter(Boolean)].join(" · "));
}
