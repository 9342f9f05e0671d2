"""What a reproduction consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from library import Connection

Steps = Callable[[], str]


@dataclass
class Bug:
    name: str
    seen_in: list[str]
    should_give: str
    # A wrong answer of several words may be a part of what comes.
    gives: str
    # They run in an empty folder, in a process of their own.
    steps: Steps

    def shows_in(self, answer: str) -> bool:
        return answer == self.gives or " " in self.gives and self.gives in answer


BUGS: list[Bug] = []


def bug(seen_in: str, should_give: str, gives: str) -> Callable[[Steps], Steps]:
    """Lists a function's steps under its name."""

    def add(steps: Steps) -> Steps:
        name = steps.__name__.replace("_", "-")
        BUGS.append(Bug(name, seen_in.split(), should_give, gives, steps))
        return steps

    return add


def of_script(path: Path) -> Bug:
    """A script has a statement on each line, and its comments tell what the last one gives."""
    lines = path.read_text().splitlines()
    labels = dict(line[3:].partition(": ")[::2] for line in lines if line.startswith("-- "))
    statements = [line for line in lines if not line.startswith("--")]
    return Bug(
        path.stem,
        labels["seen in"].split(),
        labels["should give"],
        labels["gives"],
        lambda: Connection("a.db").run(*statements),
    )
