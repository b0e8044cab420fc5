"""The manual's examples run and print what it shows, and it leaves out no command, option, setting or variable."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields

import click
import pytest

from cart_engine import SELECTORS, Settings
from cart_service import tables
from cart_service.cli import main
from cart_service.cli.views.text import flag
from cart_service.config import Config
from cart_service.contract.settings import READING, TRAINING
from cart_service.limits import Limits
from tests.harness import PATIENCE, ROOT, cart_command, cart_environment

# `make run` and `make test` would install the project and start this suite again, so make only plans them.
PRELUDE = f"""set -e -o pipefail
cart() {{ {shlex.join(cart_command())} "$@"; }}
python() {{ {shlex.quote(sys.executable)} "$@"; }}
curl() {{ command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; echo; }}
make() {{ command make --dry-run --directory {shlex.quote(str(ROOT))} "$@" > /dev/null; }}
"""


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page(name), re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not all(map(shutil.which, ("bash", "curl", "make"))), reason="needs bash, curl and make")
def test_the_examples_run_against_a_real_server(start_server, tmp_path):
    server = start_server("--demo", "--web-workers", "1")
    server.wait_for_output("API docs")
    for folder in ("service", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)

    def run(name, language, folder):
        code = "".join(blocks(name, language)).replace("localhost:8000", server.url.removeprefix("http://"))
        assert code, f"{name} has no {language} block"
        command = ["bash", "-c", PRELUDE + code] if language == "sh" else [sys.executable, "-c", code]
        environment = cart_environment(CART_URL=server.url, PYTHONUTF8="1")
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=PATIENCE)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    assert '"predictions":["Gentoo"]' in run("README.md", "sh", tmp_path)
    assert "good" in run("README.md", "python", tmp_path)

    printed = iter(run("docs/tutorial.md", "sh", tmp_path).splitlines())
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        assert line == "…" or line in printed, f"The tutorial shows a line that is not printed, or not there: {line}"

    run("docs/cli.md", "sh", tmp_path / "tutorial")
    assert "amount" in run("docs/client.md", "python", tmp_path / "tutorial")


def commands(group=main, prefix="cart"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def absent(words, text):
    return sorted(word for word in set(words) if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def test_every_command_and_option_is_documented():
    manual = page("docs/cli.md")
    assert absent(dict(commands()), manual) == []
    options = {name for _, command in commands() for each in command.params for name in each.opts if name[:2] == "--"}
    settings = set(map(flag, TRAINING | READING))  # these follow one rule, and have their own table
    assert absent(options - settings, manual) == []


def test_every_setting_can_be_given_and_is_documented():
    read = {each.name for reader in (Settings, tables.ReadOptions) for each in fields(reader)}
    assert set(TRAINING | READING) == read | {"target", "features", "ignore", "types", "note"}
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page("docs/api.md"), re.MULTILINE))
    assert absent(TRAINING | READING | SELECTORS, first_cells) == []
    choices = [choice for setting in (TRAINING | READING).values() for choice in setting.values.choices]
    assert absent(choices, page("docs/api.md") + page("docs/tables.md")) == []


def test_every_variable_and_limit_is_documented():
    sources = [*(ROOT / "service").rglob("*.py"), *(ROOT / "cart_engine").rglob("*.py")]
    variables = {name for path in sources for name in re.findall(r"\bCART_[A-Z_]*[A-Z]\b", path.read_text())}
    not_variables = ("limits", "open_to_local_callers")
    variables |= {f"CART_{f.name.upper()}" for f in (*fields(Config), *fields(Limits)) if f.name not in not_variables}
    assert absent(variables, "".join(map(page, ROOT.glob("docs/*.md")))) == []
