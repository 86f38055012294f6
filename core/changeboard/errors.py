"""Errors that a user can act on. Each message is one line that ends with the remedy."""


class ChangeboardError(Exception):
    """A condition that the user can mend; shown without a traceback."""


class WorkspaceError(ChangeboardError):
    """The workspace is missing, damaged, busy or from a newer version."""


class DamagedError(WorkspaceError):
    """The database is empty, missing or corrupt."""


class SettingsError(ChangeboardError):
    """The settings or the taxonomy are invalid."""


class ImageryError(ChangeboardError):
    """A raster is missing, unreadable or does not fit its pair."""


class ModelError(ChangeboardError):
    """A model cannot be loaded or reached."""


class RefusedError(ChangeboardError):
    """A vote or an edit is invalid, and would be on every retry."""


class DatasetError(ChangeboardError):
    """A Chessboard dataset, its source or a trained model is missing or unfit."""


class UnreadableQuestionError(ChangeboardError):
    """The exact reader cannot be sure what a question asks."""


class ForbiddenError(RefusedError):
    """The person's role does not allow this."""


class AccountError(ChangeboardError):
    """An account cannot be made or changed, or a sign-in failed."""


class ThrottledError(AccountError):
    """There were too many failed sign-ins."""


class AuditError(ChangeboardError):
    """An audit cannot be started, closed or reported as asked."""


class TableError(ChangeboardError):
    """A table cannot be read, or could be read in more than one way."""


class NoHeaderError(TableError):
    """A table lacks the columns that were asked for."""


def explained_fault(error: Exception) -> str:
    """For a failure of the disk or the database."""
    return f"{error}. Check the path, its permissions and the free disk space, and try again."
