import pytest

from tests.stand_in import MODEL, Handler, Installed, Reply
from workbench import system
from workbench.models import hardware, profiles

GIB = 2**30
GGUF_27B = {
    "general.architecture": "qwen35",
    "qwen35.block_count": 64,
    "qwen35.full_attention_interval": 4,
    "qwen35.attention.head_count_kv": 4,
    "qwen35.attention.key_length": 256,
    "qwen35.attention.value_length": 256,
    "qwen35.context_length": 262144,
}
# Ollama shows no more than this of a model whose configuration nests its text part.
MLX_27B = {
    "general.architecture": "qwen3_5",
    "qwen3_5.block_count": 64,
    "qwen3_5.embedding_length": 5120,
    "qwen3_5.context_length": 262144,
}
MLX_TENSORS = [
    {"name": f"{part}.layers.{n}.self_attn.k_proj.weight", "shape": [1024, 5120]}
    for part in ("model.language_model", "mtp")
    for n in range(3, 64, 4)
]


@pytest.fixture
def machine(monkeypatch, server):
    def build(ram, video=0, mac=False, info=GGUF_27B, **shown):
        monkeypatch.setattr(system, "memory", lambda: ram * GIB)
        monkeypatch.setattr(hardware, "is_apple_silicon", lambda: mac)
        monkeypatch.setattr(hardware, "_nvidia", lambda: video * GIB)
        monkeypatch.setattr(hardware, "_amd", lambda: 0)
        server.models[MODEL] = Installed(size=17 * 10**9, shown={"model_info": info, **shown})

    return build


@pytest.fixture
def placed(monkeypatch):
    def place(size, on_gpu, window=0):
        entry = {"name": MODEL, "size": size, "size_vram": on_gpu, "context_length": window}
        monkeypatch.setattr(Handler, "api_ps", lambda h, _: h.whole({"models": [entry]}))

    return place


@pytest.mark.parametrize(
    ("kind", "window"),
    [
        ({"ram": 16, "video": 24}, 65536),
        ({"ram": 16, "video": 48}, 131072),
        ({"ram": 64, "video": 8}, 32768),
        ({"ram": 16}, 8192),
        ({"ram": 32}, 32768),
        ({"ram": 128}, 131072),
        ({"ram": 32, "mac": True}, 65536),
        ({"ram": 64, "mac": True, "info": MLX_27B}, 131072),
        ({"ram": 32, "mac": True, "info": MLX_27B, "tensors": MLX_TENSORS}, 65536),
        ({"ram": 128, "info": GGUF_27B | {"qwen35.context_length": 4096}}, 4096),
    ],
)
async def test_the_window_comes_from_the_memory_that_holds_the_model(agent, machine, kind, window):
    machine(**kind)
    assert (await agent.open()).model.window == window


def windows_of(server):
    return [chat["options"]["num_ctx"] for chat in server.chats]


async def test_a_spill_shrinks_the_window_once_and_for_later_starts(agent, server, machine, placed):
    machine(ram=16, video=24)
    placed(22 * 10**9, 20 * 10**9)
    for _ in range(2):
        await agent.do()
    assert windows_of(server) == [65536, 32768]
    assert agent.notices.count("Only 90% of") == 1 and "now 32,768" in agent.notices
    await agent.session.use()
    assert agent.session.model.window == 32768


@pytest.mark.parametrize(("on_gpu", "advice"), [(20, "context=32768"), (7, "smaller"), (0, "CPU")])
async def test_the_user_s_own_window_stays_with_a_warning(
    agent, server, machine, placed, on_gpu, advice
):
    machine(ram=16, video=24)
    profiles.assign(MODEL, ["context=65536"])
    placed(22 * 10**9, on_gpu * 10**9)
    for _ in range(2):
        await agent.do()
    assert windows_of(server) == [65536, 65536] and advice in agent.notices


async def test_a_window_for_a_gpu_that_goes_unused_is_given_up(agent, server, machine, placed):
    machine(ram=32, video=48)
    placed(26 * 10**9, 0)
    for _ in range(2):
        await agent.do()
    assert windows_of(server) == [131072, 32768] and "runs on the CPU" in agent.notices


@pytest.mark.parametrize(
    ("settings", "asked"), [([], [131072, 32768]), (["context=65536"], [65536])]
)
async def test_a_large_guess_gives_way_when_the_memory_is_taken(
    agent, server, machine, settings, asked
):
    machine(ram=128)
    profiles.assign(MODEL, settings)
    server.play(*[Reply(fault="cudaMalloc failed: out of memory", status=500)] * 3)
    assert "Close other programs" in (await agent.do()).text
    assert windows_of(server) == asked


async def test_an_mlx_model_that_another_client_loaded_keeps_its_window(
    agent, server, machine, placed
):
    machine(ram=32, mac=True, info=MLX_27B, details={"format": "safetensors"})
    placed(17 * 10**9, 17 * 10**9, 4096)
    for _ in range(2):
        await agent.do()
    assert windows_of(server) == [32768, 32768] and "MLX keeps up to 8 GiB" in agent.notices


async def test_a_large_mac_has_room_for_the_cache_of_mlx(agent, server, machine, placed):
    machine(ram=48, mac=True, info=MLX_27B, details={"format": "safetensors"})
    placed(17 * 10**9, 17 * 10**9, 4096)
    await agent.do()
    info, [window] = agent.session.model.info, windows_of(server)
    held = info.size + info.cache_bytes_per_token * window + 8 * 2**30
    assert window > 32768 and held <= hardware.on_gpu() and not agent.notices


async def test_a_gpu_that_was_not_found_and_a_server_s_limit_are_learnt(
    agent, server, machine, placed
):
    machine(ram=16)
    placed(18 * 10**9, 18 * 10**9)
    await agent.do()
    await agent.session.use()
    placed(19 * 10**9, 19 * 10**9, 20000)
    for _ in range(2):
        await agent.do()
    assert windows_of(server) == [8192, 32768, 20000]
