"""CUDA's rules on devices, over the CPU's arithmetic. It shows nothing of real kernels, speed or memory.

A storage is marked as being on the card. Mixing marked and unmarked tensors then fails, and so does `.numpy()`.
It holds for a whole process: `pytest -p pretend_cuda`.
"""

import threading
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
MEMORY = 24e9
MOVES = {Tensor.to, Tensor.cuda, Tensor.cpu, Tensor.type_as}
ANY_DEVICES = {
    Tensor.copy_,
    Tensor.data.__set__,
    Tensor.grad.__set__,
    torch._C._nn._parse_to,
    torch._has_compatible_shallow_copy_type,
}
FOLLOW_THE_FIRST = {Tensor.expand_as, Tensor.view_as, Tensor.reshape_as, Tensor.backward, Tensor.is_set_to}
ANSWERS_ON_CARD = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
OVER_LISTS = ("_fused_", "_foreach", "_amp_")  # optimizers keep their step counts on the CPU


def on_card(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "on_card", False)


def mark(tensor, is_on_card=True):
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().on_card = is_on_card
    return tensor


def tensors_in(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def names_card(device):
    """None where it names neither the card nor the CPU."""
    if not isinstance(device, str | int | torch.device) or str(device) == "meta":
        return None
    return isinstance(device, int) or torch.device(device).type == "cuda"


def moved(function, tensor, arguments, keywords):
    to_card = on_card(tensor)
    if function in (Tensor.cuda, Tensor.cpu):
        to_card, result = function is Tensor.cuda, tensor
    else:
        target = arguments[0] if arguments else None
        if isinstance(target, Tensor):
            to_card = on_card(target)
        elif names_card(target) is not None:
            to_card, arguments = names_card(target), ("cpu", *arguments[1:])
        elif names_card(keywords.get("device")) is not None:
            to_card, keywords = names_card(keywords["device"]), keywords | {"device": "cpu"}
        result = function(tensor, *arguments, **keywords)
    if result is tensor and to_card != on_card(tensor):
        result = tensor.clone()
    return result if result.is_meta else mark(result, to_card)


def check_indexing(tensor, index, value=None):
    """An index may lie on the CPU, but one on the card cannot index a CPU's tensor."""
    if not on_card(tensor) and any(on_card(part) and part.dim() for part in tensors_in(index)):
        raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
    is_advanced = any(isinstance(part, Tensor | list) for part in (index if isinstance(index, tuple) else [index]))
    if is_advanced and isinstance(value, Tensor) and value.dim() and on_card(value) != on_card(tensor):
        raise RuntimeError("Expected all tensors to be on the same device, in index_put")


def result_is_on_card(function, arguments, keywords):
    name = getattr(function, "__name__", "")
    if function in (Tensor.__getitem__, Tensor.__setitem__):
        check_indexing(*arguments)
        return on_card(arguments[0])
    if function in FOLLOW_THE_FIRST:
        return on_card(arguments[0])
    tensors = tensors_in((arguments, keywords))
    on_cpu = [tensor for tensor in tensors if not on_card(tensor)]
    if len(on_cpu) == len(tensors):
        return False
    takes_cpu_scalars = function not in (torch.stack, torch.cat)
    if not name.startswith(OVER_LISTS) and any(tensor.dim() or not takes_cpu_scalars for tensor in on_cpu):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
    return True


class DeviceRules(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        if function in ANY_DEVICES:
            return function(*arguments, **keywords)
        if function in MOVES:
            return moved(function, arguments[0], arguments[1:], keywords)
        if function in ANSWERS_ON_CARD and on_card(arguments[0]):
            return ANSWERS_ON_CARD[function]
        if function in (Tensor.numpy, Tensor.__array__) and on_card(arguments[0]):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        to_card = result_is_on_card(function, arguments, keywords)
        if names_card(keywords.get("device")) is not None:
            to_card, keywords["device"] = names_card(keywords["device"]), "cpu"
        if to_card and keywords.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        result = function(*arguments, **keywords)
        for tensor in tensors_in(result) if to_card else ():
            mark(tensor)
        return result


def pytest_configure():
    import accelerate  # noqa: F401  Both look for a real card as they are imported.
    import transformers.modeling_utils  # noqa: F401

    card = SimpleNamespace(total_memory=MEMORY, major=8, minor=0, name="pretend")
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_properties": card,
        "get_device_capability": (card.major, card.minor),
        "get_device_name": card.name,
        "mem_get_info": (MEMORY, MEMORY),
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        **dict.fromkeys(("set_device", "synchronize", "empty_cache")),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    torch.accelerator.current_accelerator = lambda *_, **__: None  # a CUDA build would ask the driver for its stream

    start_autocast, run_thread = torch.autocast.__init__, threading.Thread.run

    def autocast_on_cpu(self, device_type, *arguments, **keywords):
        start_autocast(self, "cpu", *arguments, **keywords)

    def run_under_rules(thread):
        with DeviceRules():
            run_thread(thread)

    torch.autocast.__init__, threading.Thread.run = autocast_on_cpu, run_under_rules
    DeviceRules().__enter__()
