from changeboard.web.site import current_site
from changeboard.web.widgets import mount, needs_pairs

site = current_site()
needs_pairs(site, "Regions to accept or reject appear here.")
mount(site, "deck", guidelines=site.workspace.guidelines, audit=site.blinding.audit is not None)
