from changeboard.web.browse_routes import routes as routes  # TRANSITION
