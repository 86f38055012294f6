// What a person has said about a card, whether or not the server has heard of it yet.

/** The card as its viewer left it: with their last vote, and with the claim as they corrected it. */
export function withOwnVotes(card, sent, classes) {
  const stored = new Set(card.own_votes.map((vote) => vote.event_id));
  const recent = sent.filter((vote) => vote.region_id === card.id && !stored.has(vote.event_id) && (vote.undoes || vote.audit_id === card.audit_id || !card.audit_id));
  const log = [...card.own_votes, ...recent];
  const live = log.filter((vote) => !vote.undoes && !log.some(({ undoes }) => undoes === vote.event_id));
  const own = { ...card, vote: live.at(-1) };
  // A ruling's claim outranks theirs, unless they have just answered it.
  if (!recent.length && (card.fixed || !live.length)) return own;

  const basis = card.fixed ? live.filter((vote) => recent.includes(vote)) : live;
  const accepted = basis.findLast((vote) => vote.answer === "accept" && vote.class_name);
  const asked = card.fixed ? null : log.find((vote) => !vote.undoes)?.shown?.claim;
  const [class_name, direction] = accepted ? [accepted.class_name, accepted.direction] : asked ?? [];
  const claim = classes.find(({ name }) => name === class_name)?.claims[direction];
  return claim ? { ...own, class_name, direction, claim } : own;
}
