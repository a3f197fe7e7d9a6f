"""A running app of the user's, with its database open."""

import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

_APP = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute(f"PRAGMA journal_mode = {sys.argv[2]}")
database.execute("CREATE TABLE t (n)")
print(flush=True)
for line in sys.stdin:
    database.execute("INSERT INTO t VALUES (?)", (int(line),))
    print(flush=True)
database.close()
"""


class Database(subprocess.Popen):
    def __init__(self, path, mode="wal"):
        words = [sys.executable, "-c", _APP, path, mode]
        super().__init__(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.stdout.readline()

    def insert(self, number):
        print(number, file=self.stdin, flush=True)
        assert self.stdout.readline()


def sql(name, query):
    """A command line that runs one query."""
    code = (
        f"import sqlite3; d = sqlite3.connect({name!r}); d.execute({query!r}).fetchall(); "
        "d.commit(); d.close()"
    )
    return shlex.join([sys.executable, "-c", code])


def rows_of(path):
    with closing(sqlite3.connect(path)) as database:
        return [number for (number,) in database.execute("SELECT n FROM t")]
