from changeboard.store import pairs
from changeboard.web.site import current_site
from changeboard.web.widgets import mount, needs_pairs

site = current_site()
needs_pairs(site, "Whole pairs with their regions appear here.")
mount(site, "scene", pairs=list(map(dict, pairs.listing(site.workspace.db))))
