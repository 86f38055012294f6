"""What the routes and pages of one server share."""

from changeboard.errors import WorkspaceError
from changeboard.gallery.index import LiveGallery
from changeboard.store import summary
from changeboard.workspace import Workspace


class Site:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.gallery = LiveGallery(workspace)
        self.identity = summary.identity(workspace.db)


_served: Site | None = None


def serve_site(site: Site) -> None:
    """Streamlit runs pages as scripts without arguments, so they find the site here."""
    global _served
    _served = site


def current_site() -> Site:
    if _served is None:
        raise WorkspaceError("No workspace is being served. Start the app with `changeboard serve`.")
    return _served
