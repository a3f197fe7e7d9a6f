import pytest

from workbench.models.chat import Fault
from workbench.models.faults import problem_from


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Trying to keep the first 10136 tokens when context the overflows.", Fault.OVERFLOW),
        ("The number of tokens to keep is greater than the context length.", Fault.OVERFLOW),
        ("Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)", Fault.OVERFLOW),
        ("Context size has been exceeded.", Fault.OVERFLOW),
        ("vk::Device::allocateMemory: ErrorOutOfDeviceMemory", Fault.NO_MEMORY),
        ("VK_ERROR_OUT_OF_DEVICE_MEMORY", Fault.NO_MEMORY),
        ("model requires 19 GiB but only 9 GiB are available (after 0 B)", Fault.NO_MEMORY),
        ("hipMalloc failed", Fault.NO_MEMORY),
        ("the runner reported out-of-memory", Fault.NO_MEMORY),
        ("error loading model\n" * 100 + "allocation failed", Fault.NO_MEMORY),
        ("failed to parse Glimmer call to read_file", Fault.CALL_PARSER),
        ("empty function name", Fault.CALL_PARSER),
        ("GGML_ASSERT(memory != nullptr) failed", Fault.CRASHED),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_servers_words_are_sorted(text, fault):
    problem = problem_from(text, 500)
    assert problem.fault is fault and len(str(problem)) < 700
