"""What the trials on real files share: a shell that stays open, and a bank whose books must add up."""

import random
import subprocess
from pathlib import Path
from types import TracebackType

ACCOUNTS = 50

BANK = f"""
    CREATE TABLE account(id INTEGER PRIMARY KEY, cents INTEGER, transfers INTEGER, padding);
    CREATE TABLE transfer(id INTEGER PRIMARY KEY, token INTEGER UNIQUE, payer, payee, cents);
    WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ACCOUNTS})
    INSERT INTO account SELECT i, 0, 0, randomblob(2000) FROM n;
"""

# Gives 1 if the accounts agree with the transfers, and the number of those.
AUDIT = """
    SELECT sum(cents) = 0 AND sum(transfers) = 2 * (SELECT count(*) FROM transfer)
        AND sum(id * cents) = (SELECT ifnull(sum((payee - payer) * cents), 0) FROM transfer),
        sum(transfers) / 2
    FROM account;
"""


def transfer(dice: random.Random, token: int) -> str:
    """A transaction that prints its id once it has committed. One in ten outgrows a small cache."""
    payer, payee = dice.sample(range(1, ACCOUNTS + 1), 2)
    cents = dice.randrange(1000)
    padded = "1" if dice.random() < 0.1 else f"id = {payer}"
    return f"""
        BEGIN IMMEDIATE;
        UPDATE account SET cents = cents - {cents}, transfers = transfers + 1 WHERE id = {payer};
        UPDATE account SET padding = randomblob({dice.randrange(12000)}) WHERE {padded};
        INSERT INTO transfer VALUES (NULL, {token}, {payer}, {payee}, {cents});
        UPDATE account SET cents = cents + {cents}, transfers = transfers + 1 WHERE id = {payee};
        COMMIT;
        SELECT last_insert_rowid();
    """


def checkpoint(dice: random.Random) -> str:
    return f"PRAGMA wal_checkpoint({dice.choice(['PASSIVE', 'FULL', 'RESTART', 'TRUNCATE'])});"


class Ended(Exception):
    """A shell has ended where an answer was due. The text is what it last said."""


class Shell:
    """`shakedown-sql` or `sqlite3`. It waits for locks, and ends at its first error."""

    def __init__(self, program: str, database: Path, *options: str) -> None:
        command = [program, "-bail", "-cmd", ".timeout 60000", *options, str(database)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)

    def ask(self, sql: str) -> str:
        """Runs SQL that prints one line, and returns that."""
        assert self.process.stdin and self.process.stdout and self.process.stderr
        try:
            self.process.stdin.write(f"{sql.strip()}\n".encode())
            line = self.process.stdout.readline()
        except BrokenPipeError:
            line = b""
        if not line.endswith(b"\n"):
            raise Ended(self.process.stderr.read().decode().strip())
        return line.decode().strip()

    def __enter__(self) -> "Shell":  # noqa: PYI034
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        """Lets it close the database. What it has said on standard error is then an error."""
        said = self.process.communicate()[1].decode().strip()
        if said and error is None:
            raise Ended(said)


def query(program: str, database: Path, sql: str) -> str:
    """All that a new process prints."""
    command = [program, "-cmd", ".timeout 60000", str(database), sql]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
