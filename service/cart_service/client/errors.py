"""What the client raises."""

from typing import Any


class ClientError(Exception):
    """A call that failed. `problem` is the server's problem+json. A member that it lacks is None here."""

    def __init__(self, detail: str, problem: dict[str, Any] | None = None) -> None:
        super().__init__(detail)
        self.detail, self.problem = detail, problem or {}
        self.status, self.request_id = map(self.problem.get, ("status", "request_id"))
        self.code, self.setting, self.column, self.row = map(self.problem.get, ("code", "setting", "column", "row"))


class InvalidInput(ClientError):
    """The data, a setting or a selector is at fault, or past a limit."""


class NotAllowed(ClientError):
    """There is no valid key, or its role is too low."""


class NotFound(ClientError):
    """It does not exist, or is archived or erased."""


class Conflict(ClientError):
    """The registry's state forbids the change."""


class Unavailable(ClientError):
    """The server is out of reach or busy. A later call may succeed."""


class ServerError(ClientError):
    """The server failed, or what answered is not this service."""


class JobCancelled(ClientError):
    """Someone cancelled the job that was being waited for."""


class DataWarning(UserWarning):
    """Rows were answered, but hold values, or lack some, as training never saw."""


_BY_STATUS: dict[int, type[ClientError]] = {
    **dict.fromkeys((400, 413, 415, 422), InvalidInput),
    **dict.fromkeys((401, 403), NotAllowed),
    **dict.fromkeys((404, 410), NotFound),
    409: Conflict,
    **dict.fromkeys((429, 502, 503, 504), Unavailable),
}


def error_for(problem: dict[str, Any]) -> ClientError:
    return _BY_STATUS.get(problem["status"], ServerError)(problem["detail"], problem)
