"""The memory that a model's context takes, from the shape that Ollama shows."""

import re

from workbench.models.chat import Json

# One layer in so many attends to the whole context, and the others to a sliding window.
# Other families name a window too, but the server gives them a whole cache.
_WHOLE_EVERY = {"gemma3": 6, "gemma3n": 5, "gemma4": 6, "gptoss": 2, "gpt-oss": 2}
_BATCH = 512
_BYTES_A_VALUE = 2
_USUAL_HEADS = 4  # of the models that list their heads by layer, which `show` leaves out


def cache_bytes(architecture: str, shape: Json, tensors: list[Json]) -> tuple[int, int]:
    """The bytes for each token of context, and those that do not grow with it."""

    def number(key: str) -> int:
        value = shape.get(key) or 0
        return int(max(value) if isinstance(value, list) else value)

    head = number("embedding_length") // (number("attention.head_count") or 1)
    width = (number("attention.key_length") or head) + (number("attention.value_length") or head)
    per_layer = (number("attention.head_count_kv") or _USUAL_HEADS) * width * _BYTES_A_VALUE
    layers = _attention_layers(shape, tensors)
    window = number("attention.sliding_window")
    whole = layers // _WHOLE_EVERY.get(architecture, 1) if window else layers
    return whole * per_layer, (layers - whole) * (window + _BATCH) * per_layer


def _attention_layers(shape: Json, tensors: list[Json]) -> int:
    """A recurrent layer keeps a small state of a fixed size, and no cache."""
    names = (tensor.get("name", "") for tensor in tensors)
    if found := sum(bool(re.fullmatch(r"blk\.\d+\.attn_out(put)?\.weight", n)) for n in names):
        return found
    if isinstance(heads := shape.get("attention.head_count_kv"), list):
        return sum(count > 0 for count in heads)
    return int(shape.get("block_count") or 0) // int(shape.get("full_attention_interval") or 1)
