"""The floor: a Textual app with a text box, which adds a reply's raw tokens to a plain log."""

import json
import os

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Log, TextArea


class Bare(App[None]):
    AUTO_FOCUS = "TextArea"
    BINDINGS = [Binding("enter", "send", priority=True)]

    def compose(self) -> ComposeResult:
        yield Log()
        yield TextArea(placeholder="Ask for a change")

    def action_send(self) -> None:
        self.run_worker(self._stream())

    async def _stream(self) -> None:
        import httpx

        body = {"model": "stand-in", "messages": [{"role": "user"}], "options": {}}
        url, log = os.environ["OLLAMA_HOST"] + "/api/chat", self.query_one(Log)
        async with (
            httpx.AsyncClient(trust_env=False) as client,
            client.stream("POST", url, json=body) as reply,
        ):
            async for line in reply.aiter_lines():
                log.write(json.loads(line).get("message", {}).get("content", ""))


if __name__ == "__main__":
    Bare().run()
