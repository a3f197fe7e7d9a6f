"""What passes between us and any model server."""

import re
from collections.abc import AsyncGenerator
from enum import Enum, auto
from typing import Any, Literal, Protocol

from msgspec import Struct

from workbench.problem import Problem

Json = dict[str, Any]
MLX_CACHE_BYTES = 8 * 2**30  # of earlier prompts, which Ollama's MLX runner keeps at any window


class NativeCall(Struct, frozen=True):
    name: str
    arguments: Any
    id: str = ""


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    thinking: str = ""
    images: tuple[str, ...] = ()  # base64
    calls: tuple[NativeCall, ...] = ()
    answers: NativeCall | None = None


def taking_turns(messages: list[Message]) -> list[Message]:
    """Joins user messages in a row, since some templates raise an error at those."""
    joined: list[Message] = []
    for message in messages:
        if joined and joined[-1].role == message.role == "user":
            last = joined.pop()
            message = Message(
                "user", f"{last.content}\n\n{message.content}", images=last.images + message.images
            )
        joined.append(message)
    return joined


class Request(Struct, frozen=True):
    model: str
    window: int
    messages: list[Message] = []
    tools: list[Json] = []
    options: Json = {}  # under Ollama's names
    think: bool | str | None = None
    schema: Json | None = None  # a JSON Schema that the reply must fit
    thinking_budget: int | None = None  # in tokens


class Ending(Struct, frozen=True):
    at_limit: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cached_tokens: int | None = None  # of the prompt; None if the server does not tell


class Chunk(Struct, frozen=True):
    content: str = ""
    thinking: str = ""
    calls: tuple[NativeCall, ...] = ()
    calling: str = ""  # the tool of a native call that is still arriving, where those stream
    arguments: str = ""  # and the next part of its JSON
    ending: Ending | None = None


class Model(Struct):
    name: str
    architecture: str = ""
    size: int = 0
    parameter_size: str = ""
    parameter_count: int = 0
    active_parameters: int = 0  # those that a mixture uses for one token
    quantisation: str = ""
    abilities: tuple[str, ...] = ("completion",)
    abilities_known: bool = True  # or else it may think without the server having said so
    always_thinks: bool = False  # it takes a level, and ignores "off"
    think_levels: tuple[str, ...] | None = None  # None if the server does not list them
    think_default: bool | str = True
    trained_context: int = 0
    fitting_window: int = 0
    served_context: int = 0  # set where the server fixes the window
    cache_bytes_per_token: int = 0
    cache_bytes_fixed: int = 0
    of_ollama: bool = False  # Any other server has its own sampling, which we leave alone.
    cloud: bool = False
    safetensors: bool = False  # Ollama runs it on MLX, not on llama.cpp
    takes_schemas: bool = True
    of_lm_studio: bool = False
    draft_layers: bool = False
    loaded: bool = False
    gpu_share: float = 0
    template: str = ""
    modelfile: str = ""
    weights: str = ""  # the file, where the server names it
    parameters: dict[str, list[str]] = {}

    @property
    def family(self) -> str:
        return family_of(self.architecture)

    def parameter(self, key: str) -> float | None:
        """A number that the Modelfile or the server sets."""
        try:
            return float(self.parameters[key][0])
        except (LookupError, ValueError):
            return None

    def memory_for(self, window: int) -> int:
        held = self.size + self.cache_bytes_fixed + self.cache_bytes_per_token * window
        return held + (MLX_CACHE_BYTES if self.safetensors else 0)


class Placement(Struct, frozen=True):
    """Where the server has put a loaded model."""

    size: int
    on_gpu: int
    window: int


def family_of(architecture: str) -> str:
    """One name for `gptoss`, `gpt-oss` and `gpt_oss`, as Ollama, llama.cpp and MLX write it."""
    return re.sub(r"[-_.]|text$", "", architecture.lower())


def active_by_name(name: str) -> int:
    """Makers put a mixture's active billions in its name, as in `30b-a3b`."""
    found = re.search(r"\db[-_]a(\d+(?:\.\d+)?)b", name, re.IGNORECASE)
    return round(float(found[1]) * 1e9) if found else 0


def names_cloud(name: str) -> bool:
    """Ollama sends such a name to its cloud in any case of letters, installed or not."""
    _, colon, tag = name.lower().rpartition(":")
    return bool(colon) and (tag.strip() == "cloud" or tag.strip().endswith("-cloud"))


class Fault(Enum):
    UNREACHABLE = auto()
    DROPPED = auto()
    BUSY = auto()
    CRASHED = auto()
    REPEATED = auto()
    CALL_PARSER = auto()
    NO_TOOLS = auto()
    OVERFLOW = auto()
    NO_MODEL = auto()
    NO_MEMORY = auto()
    REFUSED = auto()


class ServerProblem(Problem):
    def __init__(self, fault: Fault, text: str) -> None:
        super().__init__(text)
        self.fault = fault


class Client(Protocol):
    url: str

    def chat(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Stream a reply. Its last chunk has an `ending`, or a ServerProblem is raised."""

    def body(self, request: Request) -> Json:
        """The request as it is sent."""

    async def render(self, request: Request) -> str:
        """The exact prompt that the server makes of the request."""

    async def load(self, request: Request) -> None: ...

    async def placement(self, model: str) -> Placement | None:
        """None if it is not loaded, or the server does not tell."""

    async def save_cache(self, model: str, project: str) -> None:
        """Have the server keep what it has read beyond its own life, if it can."""

    async def restore_cache(self, model: str, project: str) -> None: ...

    async def models(self) -> list[Model]:
        """The models that can chat."""

    async def show(self, name: str) -> Model: ...

    async def close(self) -> None: ...
