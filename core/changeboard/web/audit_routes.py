from changeboard.web.browse_routes import MOST_BEHIND as MOST_BEHIND


def routes(site):  # TRANSITION
    return []
