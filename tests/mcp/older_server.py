"""An HTTP server of the protocol's versions with sessions, and with faults that real ones have."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class OlderServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.sessions, self.ran, self.pages = set(), [], [["first"]]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def result(self, method, params):
        if method == "initialize":
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}, "resources": {}},
                "serverInfo": {"name": "older", "version": "1"},
            }
        if method == "tools/list":
            at = int(params.get("cursor", 0))
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in self.pages[at]]
            return {"tools": tools} | ({"nextCursor": str(at + 1)} if self.pages[at + 1 :] else {})
        if method == "tools/call":
            self.ran.append(params["name"])
            return {"content": [{"type": "text", "text": "Ran."}]}
        return None


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = self.headers["Mcp-Session-Id"]
        if asked["method"] == "initialize":
            self.server.sessions.add(session := uuid.uuid4().hex)
        if session not in self.server.sessions:
            return self.send_error(404 if session else 400)
        self.send_response(200 if "id" in asked else 202)
        self.send_header("Mcp-Session-Id", session)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if "id" in asked:
            result = self.server.result(asked["method"], asked.get("params") or {})
            error = {"code": -32601, "message": "Method not found"}
            answer = {"result": result} if result else {"error": error}
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | answer).encode())
        return None
