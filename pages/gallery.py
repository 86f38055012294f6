from changeboard.web.site import current_site
from changeboard.web.widgets import mount

mount(current_site(), "gallery")
