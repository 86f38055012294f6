"""Change the settings and the guidelines."""

from changeboard.files import replacing
from changeboard.project.service import Service, needs
from changeboard.resources import GUIDELINES_FILE, SETTINGS_FILE
from changeboard.settings import update_settings
from changeboard.types.actors import Role


class Configuration(Service):
    def update(self, **values: object) -> None:
        """Top-level settings, or a dict for each section. Whoever may export may describe the dataset."""
        self._require(Role.REVIEWER if values.keys() == {"dataset"} else Role.ADMIN)
        update_settings(self._workspace.root / SETTINGS_FILE, "", **values)
        self._workspace.reload()

    def guidelines(self) -> str:
        return self._workspace.guidelines

    @needs(Role.ADMIN)
    def set_guidelines(self, text: str) -> None:
        with replacing(self._workspace.root / GUIDELINES_FILE) as partial:
            partial.write_text(text, encoding="utf-8")
