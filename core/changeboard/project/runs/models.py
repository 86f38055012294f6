"""The detector, encoder, judge and trainer that a project's settings ask for. What they load is kept."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from changeboard.files import digest
from changeboard.plugins import checked_plugin, description_of, load_plugin
from changeboard.project.workspace import Workspace
from changeboard.resources import DATA
from changeboard.store import examples
from changeboard.store.replies import Replies
from changeboard.textfiles import read_text
from changeboard.weights import PINNED, identify_locked, read_lock, write_lock

if TYPE_CHECKING:
    from changeboard.detect.detector import Detector
    from changeboard.detect.encoding import Encoder
    from changeboard.detect.segmenting import SegmentationDetector
    from changeboard.judge.best_of_n import Judge
    from changeboard.models.gemini import Gemini
    from changeboard.models.local_language import LocalModel
    from changeboard.models.networks import Networks
    from changeboard.project.runs.judging import Judging
    from changeboard.train.trainer import Trainer


class Models:
    """Each method takes the caller's own object first, then the one that the settings name, then the built-in one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._load = workspace, cache(load_plugin)
        self._networks: Networks | None = None
        self.judging: Judging | None = None
        """Kept between refreshes, with its fitted judge."""
        self.exhausted: dict[str, tuple[int, str | None]] = {}
        """The classes for which no further card was found, with the gallery's revision and the chosen class then."""
        self.own_judge: Judge | None = None
        """The caller's, from the last run, so that votes do not undo its decisions."""

    @property
    def networks(self) -> "Networks":
        from changeboard.models.networks import Networks

        workspace, kept = self._workspace, self._networks
        same = kept and (kept.settings, kept.taxonomy) == (workspace.settings, workspace.taxonomy)
        if kept and same and not any(weights.changed for weights in kept.identified.values()):
            return kept
        # The backbone comes first, since the key of the embeddings depends on it.
        name = workspace.settings.models.backbone
        unrecorded = name not in read_lock(workspace.root) and name not in PINNED
        backbone = identify_locked(name, workspace.root)
        if unrecorded:  # release 1 stored under the bare name
            examples.rename_backbone(workspace.db, name, backbone.key)
        workspace.settings = workspace.settings.with_lock(read_lock(workspace.root))
        features = workspace.cache / "features"
        self._networks = Networks(
            workspace.settings, workspace.taxonomy, workspace.root, features, {name: backbone}
        )
        return self._networks

    def detector(self, own: "Detector | None" = None) -> "Detector":
        return self._plugin("detector", own) or self._segmenting()

    def encoder(self) -> "Encoder":
        from changeboard.detect.encoding import PretrainedEncoder

        workspace, found = self._workspace, self._plugin("encoder")
        if found is None:
            return PretrainedEncoder(self.networks)
        lock = read_lock(workspace.root)
        if (wanted := lock | {workspace.settings.plugins.encoder: digest(description_of(found))}) != lock:
            write_lock(workspace.root, wanted)
        workspace.settings = workspace.settings.with_lock(wanted)
        return found  # type: ignore[no-any-return]

    def judge(self, own: "Judge | None" = None) -> "Judge":
        from changeboard.judge.gallery_judge import GalleryJudge
        from changeboard.judge.language_judge import LanguageJudge

        workspace, settings = self._workspace, self._workspace.settings
        if (found := self._plugin("judge", own)) or settings.judge.kind == "gallery":
            return found or GalleryJudge(settings.judge)
        edited = workspace.root / "prompts" / "judge.txt"
        instructions = read_text(edited if edited.exists() else DATA / "prompts" / "judge.txt").strip()
        return LanguageJudge(
            lambda: self.writer(settings.judge.kind),
            instructions,
            settings.judge,
            workspace.taxonomy,
            Replies(workspace.db),
        )

    def trainer(self, own: "Trainer | None" = None) -> "Trainer":
        if found := self._plugin("trainer", own):
            return found  # type: ignore[no-any-return]
        from changeboard.train.student_trainer import StudentTrainer

        return StudentTrainer(self.networks)

    def writer(self, name: str) -> "Gemini | LocalModel":
        """`gemini`, `local` for the judge's local model, or any vision-language model by name or folder."""
        settings = self._workspace.settings
        if name == "gemini":
            from changeboard.models.gemini import Gemini

            return Gemini(settings.gemini)
        from changeboard.models.local_language import LocalModel

        networks = self.networks
        return LocalModel(
            networks.weights(settings.judge.local_model if name == "local" else name), networks.runtime
        )

    def bertscore(self) -> Callable[[str, list[str]], float]:
        from changeboard.models.bertscore import BertScore

        return BertScore(
            self.networks.weights(self._workspace.settings.dataset.bertscore_model), self.networks.runtime
        )

    def _segmenting(self) -> "SegmentationDetector":
        from changeboard.detect.segmenting import OpenVocabularyDetector, SegmentationDetector

        by_prompts = self._workspace.settings.segmenter.kind == "open_vocabulary"
        return (OpenVocabularyDetector if by_prompts else SegmentationDetector)(self.networks)

    def _plugin(self, kind: str, own: object = None) -> Any:
        if own is not None:
            return checked_plugin(kind, own)
        name = getattr(self._workspace.settings.plugins, kind)
        return self._load(kind, name) if name else None
