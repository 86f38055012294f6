from changeboard.store import pairs
from changeboard.web.site import current_site
from changeboard.web.widgets import mount, needs_pairs

site = current_site()
needs_pairs(site, "Whole pairs with their regions appear here.")
listed = [{"id": pair.id, "name": pair.name, "split": pair.split} for pair in pairs.scenes(site.workspace.db)]
mount(site, "scene", pairs=listed)
