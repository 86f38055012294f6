"""Project, the one way in."""

import copy
import os
from pathlib import Path
from typing import Self

from changeboard.project.gallery.loading import LiveGallery
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.settings import Settings
from changeboard.taxonomy import Taxonomy
from changeboard.types.actors import SCRIPT, Actor


class Project:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._gallery, self.actor = workspace, LiveGallery(workspace), SCRIPT
        self._models = Models(workspace)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, create: bool = False) -> Self:
        return cls(Workspace.create(Path(path)) if create else Workspace(Path(path)))

    def acting_as(self, actor: Actor) -> Self:
        """The same project, with an actor's role, and without what that actor may not see yet."""
        project = copy.copy(self)
        project.actor = actor
        return project

    @property
    def path(self) -> Path:
        return self._workspace.root

    @property
    def settings(self) -> Settings:
        return self._workspace.settings

    @property
    def taxonomy(self) -> Taxonomy:
        return self._workspace.taxonomy

    def reload(self) -> None:
        """Read changeboard.toml and the taxonomy again."""
        self._workspace.reload()
