"""What the votes on a region come to."""

from collections import Counter
from collections.abc import Sequence

from changeboard.store.records import Answer, Region, Source, State, Verdict, Vote

_OUTCOMES = {
    Answer.ACCEPT: State.ACCEPTED,
    Answer.REJECT: State.REJECTED,
    Answer.UNSURE: State.UNSURE,
    Answer.BAD_IMAGERY: State.BAD_IMAGERY,
}


def standing_votes(log: Sequence[Vote]) -> list[Vote]:
    """Each annotator's last vote that is not undone or overruled. People's votes set simulated ones aside."""
    undone = {vote.undoes for vote in log}
    latest: dict[tuple[str, Source], Vote] = {}
    for vote in log:
        if vote.answer is not Answer.UNDO and vote.event_id not in undone:
            if vote.overrules:
                latest.clear()
            latest[vote.annotator, vote.source] = vote
    for source in Source:
        if votes := [vote for vote in latest.values() if vote.source is source]:
            return votes
    return []


def verdict_of(region: Region, log: Sequence[Vote]) -> Verdict | None:
    """The reading that most of the decided votes share; without one, `unsure`."""
    votes = standing_votes(log)
    if not votes:
        return None
    decided = [vote for vote in votes if vote.answer is not Answer.UNSURE] or votes
    readings = Counter(
        (_OUTCOMES[vote.answer], vote.class_name or region.class_name, vote.direction or region.direction)
        for vote in decided
    )
    (outcome, class_name, direction), count = readings.most_common(1)[0]
    if 2 * count <= len(decided):
        return Verdict(State.UNSURE, region.class_name, region.direction, False, votes[0].source)
    wrong_outline = outcome is State.ACCEPTED and any(vote.wrong_outline for vote in votes)
    return Verdict(outcome, class_name, direction, wrong_outline, votes[0].source)
