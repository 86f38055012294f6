def routes(site):  # TRANSITION
    return []
