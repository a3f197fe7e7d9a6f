"""Runs in aider's environment: a line of JSON in, aider's own map for that task out."""

import json
import sys
from types import SimpleNamespace

from aider.coders.base_coder import Coder
from aider.io import InputOutput
from aider.repomap import RepoMap


def main() -> None:
    root, tokens, bytes_per_token = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    answers, sys.stdout = sys.stdout, sys.stderr
    model = SimpleNamespace(token_count=lambda text: len(text.encode()) / bytes_per_token)
    io = InputOutput(pretty=False, fancy_input=False)
    repo_map = RepoMap(tokens, root, model, io, refresh="always")
    for line in sys.stdin:
        asked = json.loads(line)
        # A Coder with nothing but what its get_repo_map reads, so the hints are aider's own.
        coder = Coder.__new__(Coder)
        coder.root, coder.repo_map, coder.abs_root_path_cache = root, repo_map, {}
        coder.abs_fnames, coder.abs_read_only_fnames = set(), set()
        coder.cur_messages = [{"role": "user", "content": asked["task"]}]
        coder.get_all_relative_files = lambda files=asked["files"]: files
        print(json.dumps(coder.get_repo_map(force_refresh=True) or ""), file=answers, flush=True)


if __name__ == "__main__":
    main()
