from changeboard.web.endpoints import Json as Json  # TRANSITION
