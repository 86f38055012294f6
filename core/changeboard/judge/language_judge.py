"""A language model as the judge: it scores each hypothesis after seeing scored examples from the gallery."""

import random
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

from changeboard.errors import ImageryError
from changeboard.files import digest
from changeboard.imagery.crops import both_dates, outlined_crop
from changeboard.judge.best_of_n import Assessment, Case, Hypothesis, Sample, Trial
from changeboard.judge.example import Example, Neighbour
from changeboard.language.claims import claim
from changeboard.models.language import Prompt, Reply, ScoringModel
from changeboard.project.workspace import Workspace
from changeboard.resources import DATA
from changeboard.store import pairs, regions, replies
from changeboard.textfiles import read_text
from changeboard.types.geometry import Pixels
from changeboard.types.pairs import DATES

_CROP, _EXAMPLE_CROP = 256, 192


@dataclass
class Usage:
    requests: int = 0
    cached: int = 0
    unanswered: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    last_failure: str = ""


@dataclass(frozen=True, eq=False)
class _Request:
    key: str
    case: Case
    hypothesis: Hypothesis
    examples: tuple[Example, ...]


class LanguageJudge:
    def __init__(self, workspace: Workspace, model: ScoringModel) -> None:
        self._workspace, self._model, self._settings = workspace, model, workspace.settings.judge
        own = workspace.root / "prompts" / "judge.txt"
        self.instructions = read_text(own if own.exists() else DATA / "prompts" / "judge.txt").strip()
        self.name = model.name
        # Further samples draw their examples from twice as many neighbours.
        self.examples_wanted = self._settings.k * (2 if self._settings.samples > 1 else 1)
        self.usage = Usage()

    def estimate(self, trials: Sequence[Trial]) -> tuple[int, int]:
        """The requests that are not cached, and the images in them."""
        requests = [request for trial in trials for samples in self._requests(trial) for request in samples]
        unpaid = [request for request in requests if not replies.find(self._workspace.db, request.key)]
        return len(unpaid), sum(len(DATES) + len(request.examples) for request in unpaid)

    def assess(self, trials: Sequence[Trial]) -> list[list[Assessment]]:
        planned = [self._requests(trial) for trial in trials]
        requests = [request for trial in planned for samples in trial for request in samples]
        pool = ThreadPoolExecutor(self._model.concurrency)
        try:
            answers = dict(zip(requests, pool.map(self._ask, requests), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        for reply, cached in answers.values():
            self._count(reply, cached)
        return [
            [_assessment([(request, answers[request][0]) for request in samples]) for samples in trial]
            for trial in planned
        ]

    def _requests(self, trial: Trial) -> list[list[_Request]]:
        return [self._samples(trial.case, hypothesis, found) for hypothesis, found in trial.retrieved.items()]

    def _samples(self, case: Case, hypothesis: Hypothesis, neighbours: list[Neighbour]) -> list[_Request]:
        """The k nearest examples first, then seeded draws that differ in their examples or their order."""
        pool = [neighbour.example for neighbour in neighbours]
        footprint = case.place.footprint
        subject = digest(
            case.place.scene, asdict(footprint.box), footprint.mask.tobytes().hex(), asdict(hypothesis)
        )
        chance = random.Random(subject)
        draws = [tuple(pool[: self._settings.k])]
        for _ in range(4 * self._settings.samples):
            draws.append(tuple(chance.sample(pool, len(draws[0]))))
        requests = []
        for shown in list(dict.fromkeys(draws))[: self._settings.samples]:
            described = [(example.region_id, self._caption(example, hypothesis)) for example in shown]
            key = digest(self.name, self.instructions, subject, self._claim(hypothesis), described)
            requests.append(_Request(key, case, hypothesis, shown))
        return requests

    def _ask(self, request: _Request) -> tuple[Reply, bool]:
        if kept := replies.find(self._workspace.db, request.key):
            return Reply(**kept), True
        try:
            reply = self._model.score(self._prompt(request))
        except ImageryError as error:
            return Reply(None, str(error), self.name), False
        if reply.score is not None:
            replies.keep(self._workspace.db, request.key, asdict(reply))
        return reply, False

    def _count(self, reply: Reply, cached: bool) -> None:
        if cached:
            self.usage.cached += 1
            return
        self.usage.requests += 1
        self.usage.input_tokens += reply.input_tokens
        self.usage.output_tokens += reply.output_tokens
        if reply.score is None:
            self.usage.unanswered += 1
            self.usage.last_failure = reply.reason

    def _prompt(self, request: _Request) -> Prompt:
        workspace, case = self._workspace, request.case
        parts: list[str | Pixels] = [self.instructions]
        for example in request.examples:
            region = regions.get(workspace.db, example.region_id)
            images = [workspace.image(pairs.imagery_of(workspace.db, region.pair_id), date) for date in DATES]
            picture = both_dates(images, region.footprint, _EXAMPLE_CROP)
            parts += [
                "\nAn example, before on the left and after on the right:",
                picture,
                self._caption(example, request.hypothesis),
            ]
        for date in DATES:
            crop = outlined_crop(workspace.image(case.pair, date), case.place.footprint, _CROP)
            parts += [f"\nThe place to check, {date}:", crop]
        return [*parts, f"Claim: {self._claim(request.hypothesis)} Score this claim from 1 to 5."]

    def _caption(self, example: Example, asked: Hypothesis) -> str:
        shown = Hypothesis(example.class_name, example.direction, asked.real)
        return f"Claim: {self._claim(shown)} Score: {5 if example.accepted == asked.real else 1}"

    def _claim(self, hypothesis: Hypothesis) -> str:
        if not hypothesis.real:
            return "Nothing really changed inside the line."
        return f"{claim(self._workspace.taxonomy.get(hypothesis.class_name), hypothesis.direction)} inside the line."


def _assessment(answered: Sequence[tuple[_Request, Reply]]) -> Assessment:
    samples = tuple(
        Sample(
            reply.score, reply.reason, tuple(example.region_id for example in request.examples), reply.model
        )
        for request, reply in answered
    )
    if silent := next((sample for sample in samples if sample.score is None), None):
        return Assessment(None, silent.reason, failed=True, samples=samples)
    return Assessment(
        statistics.fmean(sample.score or 0 for sample in samples), samples[0].reason, samples=samples
    )
