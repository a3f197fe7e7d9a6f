import pytest

from tests.stand_in import MODEL
from workbench.models import clients
from workbench.models.chat import Message, Request

SCHEMA = {"type": "object", "properties": {"edit": {"type": "boolean"}}}
NAMED = {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}}


@pytest.mark.parametrize(
    ("path", "field", "sent"), [("", "format", SCHEMA), ("/v1", "response_format", NAMED)]
)
async def test_a_schema_is_sent_only_when_given(server, path, field, sent):
    client = clients.connect(server.url + path)
    for schema in (None, SCHEMA):
        async for _ in client.chat(Request(MODEL, 4096, [Message("user", "Hi")], schema=schema)):
            pass
    await client.close()
    assert field not in server.chats[0]
    assert server.chats[1][field] == sent
