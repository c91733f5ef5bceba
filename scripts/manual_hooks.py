"""Puts each command's own help into the manual, so that the two cannot differ."""

from typer.main import get_command
from typer.testing import CliRunner

from burstflow.cli.main import app


def on_page_markdown(markdown: str, **_: object) -> str:
    marker = "<!-- each command's help -->"
    return markdown.replace(marker, _helps()) if marker in markdown else markdown


def _helps() -> str:
    def help_of(name: str) -> str:
        return CliRunner().invoke(app, [name, "--help"], prog_name="burstflow").output

    return "\n".join(
        f"## {name}\n\n```text\n{help_of(name)}```\n" for name in get_command(app).commands
    )
