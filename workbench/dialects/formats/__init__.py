"""One module per way of writing a call.

Each has `read(cursor, draft, alone)`. It returns False, having consumed nothing, unless its format
starts at the cursor. `alone` says that no prose stands before it on the line.
"""

from workbench.dialects.formats import cline, json_call, mistral, qwen, source, wrapper

FORMATS = (source.read, cline.read, qwen.read, wrapper.read, mistral.read, json_call.read)
