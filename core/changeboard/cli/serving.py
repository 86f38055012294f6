"""demo and serve."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from changeboard.cli.common import WorkspaceOption, open_workspace, say, showing_progress, workspace_path

if TYPE_CHECKING:
    from changeboard.workspace import Workspace

commands = typer.Typer()
HostOption = Annotated[str, typer.Option(help="A loopback address.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@commands.command()
def demo(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    serve: Annotated[bool, typer.Option(help="Serve the app afterwards.")] = True,
    port: PortOption = 8501,
) -> None:
    """Build synthetic scenes in ./demo-workspace, put them through the real models, and serve them."""
    from changeboard.demo.builder import build_demo
    from changeboard.web.server import listen

    listener = listen("127.0.0.1", port) if serve else None
    say("Building the demo. The first time, this downloads about 1.8 GB of models.")
    with showing_progress() as progress:
        built = build_demo(workspace_path(context, workspace, Path("demo-workspace")), progress)
    say(f"The demo is in {built.root}. Its scenes are synthetic.")
    say("For real imagery: changeboard download levir-sample")
    if listener:
        _serve(built, listener)


@commands.command()
def serve(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8501,
) -> None:
    """Serve the app, with a worker for its background jobs."""
    from changeboard.web.server import listen

    _serve(open_workspace(context, workspace), listen(host, port))


def _serve(workspace: "Workspace", listener: socket.socket) -> None:
    from changeboard.web import server

    server.serve(workspace, listener, lambda url: say(f"Changeboard is at {url} (Ctrl+C stops it)."))
