"""Which pairs' verdicts teach."""

from dataclasses import dataclass
from functools import lru_cache

from changeboard.store import pairs
from changeboard.store.database import Database
from changeboard.store.records import HELD_OUT_SPLITS
from changeboard.workspace import Workspace


@dataclass(frozen=True)
class Teaching:
    held_out: frozenset[int]
    """Pairs whose verdicts count but teach nothing."""
    lifted: bool
    """Every pair is `val` or `test`, so they teach after all."""


def teaching(workspace: Workspace) -> Teaching:
    anyway = workspace.settings.gallery.teach_from_held_out
    return _teaching(workspace.db, anyway, pairs.imagery_version(workspace.db))


@lru_cache(4)
def _teaching(db: Database, teach_from_held_out: bool, version: int) -> Teaching:
    everything = pairs.imagery(db)
    reserved = [scene for _, scene, split in everything if split in HELD_OUT_SPLITS]
    if teach_from_held_out or not reserved:
        return Teaching(frozenset(), lifted=False)
    if len(reserved) == len(everything):
        return Teaching(frozenset(), lifted=True)
    # A copy of a held-out scene, or an imported example cut from one, is held out with it.
    imagery = set(reserved)
    return Teaching(frozenset(pair_id for pair_id, scene, _ in everything if scene in imagery), lifted=False)
