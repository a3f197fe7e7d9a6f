import json

import pytest

from tests.stand_in import MODEL

KILN = "def heat():\n    return 1\n\n\ndef cool():\n    return 2\n\n\nprint(heat())\n"


@pytest.fixture
def small(server):
    server.models[MODEL].parameters = 10**9


def answer(option):
    """The reply to a question under a schema."""
    return json.dumps({"answer": option})


def last_said(server, index):
    return server.chats[index]["messages"][-1]["content"]
