"""One pair's model work, packed so that another machine can do it without the workspace."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from changeboard.detect.proposing import propose_all
from changeboard.errors import ImageryError
from changeboard.models.memory import OutOfMemoryError, within_memory
from changeboard.progress import silent
from changeboard.project.runs.describing import Description, class_scores, embeddings
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.settings import Settings
from changeboard.store import heads
from changeboard.store.heads import HeadRecord
from changeboard.taxonomy import Taxonomy
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Proposal
from changeboard.weights import Weights

_ROLES = ("before", "after", "before_map", "after_map")


@dataclass(frozen=True)
class Briefing:
    """What is the same for every pair of a run."""

    root: Path
    settings: Settings
    taxonomy: Taxonomy
    heads: list[tuple[HeadRecord, bytes]]
    weights: dict[str, Weights]
    """So that every node uses the commits and the files that the evidence names."""

    @classmethod
    def of(cls, workspace: Workspace, toolkit: Models) -> "Briefing":
        in_use = heads.in_use(workspace.db, workspace.settings.models.features).values()
        files = [(head, (workspace.root / head.file).read_bytes()) for head in in_use]
        _ = toolkit.proposing_weights, toolkit.screening_weights  # has them identified
        return cls(workspace.root, workspace.settings, workspace.taxonomy, files, toolkit.identified)


@dataclass(frozen=True)
class Errand:
    pair: Pair
    files: dict[str, bytes]

    @classmethod
    def of(cls, pair: Pair) -> "Errand":
        return cls(pair, {role: path.read_bytes() for role in _ROLES if (path := getattr(pair, role))})


@dataclass(frozen=True)
class Findings:
    proposals: dict[Proposal, Description]
    class_maps: dict[str, bytes]


class Outpost:
    """Holds the models, in a scratch workspace of its own."""

    def __init__(self, briefing: Briefing) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="changeboard-")
        self._workspace = workspace = Workspace.create(Path(self._folder.name))
        workspace.settings, workspace.taxonomy, workspace.models_root = (
            briefing.settings,
            briefing.taxonomy,
            briefing.root,
        )
        (workspace.root / "heads").mkdir()
        for head, content in briefing.heads:
            (workspace.root / head.file).write_bytes(content)
            known = {
                name: getattr(head, name)
                for name in ("class_name", "file", "backbone", "taught_by", "report")
            }
            heads.add(workspace.db, kept=True, **known)
        self._weights = briefing.weights

    @cached_property
    def _toolkit(self) -> Models:
        """Not made in the constructor, whose errors reach the driver only as a dead worker."""
        return Models(self._workspace, self._weights)

    def do(self, errand: Errand) -> Findings | None:
        """None if the files are unfit or too large. The driver then tries them, and names them by their paths."""
        workspace, toolkit = self._workspace, self._toolkit
        folder = workspace.imagery / str(errand.pair.id)
        folder.mkdir(parents=True)
        try:
            for role, content in errand.files.items():
                (folder / role).write_bytes(content)
            pair = replace(errand.pair, **{role: folder / role for role in errand.files})  # type: ignore[arg-type]
            proposals = propose_all(workspace, toolkit, pair, silent)
            about = (workspace, toolkit, pair, [proposal.footprint for proposal in proposals])
            with within_memory():
                described = map(Description, embeddings(*about), class_scores(*about))
            maps = {date: workspace.class_map_path(pair, date).read_bytes() for date in DATES}
            return Findings(dict(zip(proposals, described, strict=True)), maps)
        except (ImageryError, OutOfMemoryError):
            return None
        finally:
            shutil.rmtree(folder)
            toolkit.trim_cache()

    def close(self) -> None:
        self._folder.cleanup()
