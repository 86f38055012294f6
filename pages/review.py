from changeboard.project.configuration import Configuration
from changeboard.project.review.cards import Cards
from changeboard.web.site import current_site
from changeboard.web.widgets import mount, needs_pairs

site = current_site()
needs_pairs(site, "Regions to accept or reject appear here.")
mount(
    site,
    "deck",
    guidelines=Configuration(site.project).guidelines(),
    audit=Cards(site.project).audit_is_open(),
)
