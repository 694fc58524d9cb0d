"""Rewrite a network for inference, so that it computes the same in fewer passes over memory.

On a CPU this uses the fused oneDNN operators that torch's own compiler emits. The compiler itself
would need a C++ toolchain on the user's computer, and a minute at each start.
"""

import copy
import operator
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.fx.proxy import TraceError

TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.05}
_ONEDNN: Any = torch.ops.mkldnn


def folded(network: nn.Module) -> nn.Module:
    """Fold each batch norm into the convolution before it."""
    if not any(type(module) is nn.BatchNorm2d for module in network.modules()):
        return network
    try:
        return fuse(network, inplace=True)
    except TraceError:
        return network


def fused_for_cpu(network: nn.Module, sample: Tensor) -> nn.Module:
    """Return the network, rewritten for batches like `sample` if its output stays the same."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (torch._C._has_mkldnn and is_x86):
        return network
    rewritten = copy.deepcopy(network, {id(each): each for each in network.parameters()})
    shapes: dict[nn.Module, list[int]] = {}

    def note_shape(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        shapes[layer] = [len(sample) * len(inputs[0]), *inputs[0].shape[1:]]

    with ExitStack() as hooks, torch.no_grad():
        for layer in filter(_faster_kind, rewritten.modules()):
            hooks.enter_context(layer.register_forward_pre_hook(note_shape))
        expected = rewritten(sample[:1]).float()
    # Any timm network may come here, and some reach into their layers or share them.
    with suppress(RuntimeError, AttributeError, TypeError), torch.no_grad():
        _rewrite(rewritten, shapes, sample.dtype)
        error = (rewritten(sample[:1]).float() - expected).norm() / expected.norm()
        if error < TOLERANCES[sample.dtype]:
            return rewritten
    return network


def _rewrite(network: nn.Module, shapes: dict[nn.Module, list[int]], dtype: torch.dtype) -> None:
    for parent in list(network.modules()):
        if dtype == torch.bfloat16 and getattr(parent, "fused_attn", False):
            # timm's switch. torch's attention kernel takes twice as long as its two products.
            setattr(parent, "fused_attn", False)  # noqa: B010
        for name, layer in parent.named_children():
            if layer in shapes and (kind := _faster_kind(layer)):
                setattr(parent, name, kind(layer, shapes[layer]))
    if isinstance(network, fx.GraphModule):
        _absorb_sums_and_relus(network)


class _MaxPool(nn.Module):
    """3 × 3 with a stride of 2. torch's own also works out where each maximum lay."""

    def __init__(self, layer: Any, input_shape: list[int]) -> None:
        super().__init__()

    def forward(self, maps: Tensor) -> Tensor:
        rows = torch.maximum(maps[:, :, ::2], maps[:, :, 1::2])
        torch.maximum(rows[:, :, 1:], maps[:, :, 1:-1:2], out=rows[:, :, 1:])
        pooled = torch.maximum(rows[..., ::2], rows[..., 1::2])
        torch.maximum(pooled[..., 1:], rows[..., 1:-1:2], out=pooled[..., 1:])
        return pooled


class _Linear(nn.Module):
    def __init__(self, layer: Any, input_shape: list[int]) -> None:
        super().__init__()
        rows = int(torch.Size(input_shape[:-1]).numel())
        self._packed = _ONEDNN._reorder_linear_weight(layer.weight.detach(), rows)
        self.bias = layer.bias

    def forward(self, inputs: Tensor) -> Any:
        return _ONEDNN._linear_pointwise(inputs, self._packed, self.bias, "none", [], "")


class _Convolution(nn.Module):
    def __init__(self, layer: Any, input_shape: list[int]) -> None:
        super().__init__()
        self._geometry = layer.padding, layer.stride, layer.dilation, layer.groups
        weight = layer.weight.detach()
        self._packed = _ONEDNN._reorder_convolution_weight(weight, *self._geometry, input_shape)
        self.bias = layer.bias
        self.activation = "none"

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Any:
        """The result is added `onto` a tensor, in place, before the activation."""
        common = inputs, self._packed, self.bias, *self._geometry
        if onto is None:
            return _ONEDNN._convolution_pointwise(*common, self.activation, [], "")
        unary = None if self.activation == "none" else self.activation
        return _ONEDNN._convolution_pointwise_.binary(onto, *common, "add", None, unary, [], None)


def _faster_kind(layer: nn.Module) -> Callable[[Any, list[int]], nn.Module] | None:
    if type(layer) is nn.Conv2d and layer.padding_mode == "zeros":
        return None if isinstance(layer.padding, str) else _Convolution
    if type(layer) is nn.MaxPool2d and (layer.kernel_size, layer.stride, layer.padding) == (
        3,
        2,
        1,
    ):
        return _MaxPool
    return _Linear if type(layer) is nn.Linear and layer.weight.dtype == torch.bfloat16 else None


def _absorb_sums_and_relus(network: fx.GraphModule) -> None:
    graph = network.graph

    def layer_of(node: fx.Node | None) -> nn.Module | None:
        is_layer = node is not None and node.op == "call_module"
        return network.get_submodule(str(node.target)) if node and is_layer else None

    def absorb(node: fx.Node, into: fx.Node) -> None:
        node.replace_all_uses_with(into)
        graph.erase_node(node)

    for node in [each for each in graph.nodes if isinstance(layer_of(each), nn.Identity)]:
        absorb(node, node.all_input_nodes[0])
    place = {node: index for index, node in enumerate(graph.nodes)}
    for node in list(graph.nodes):
        layer = layer_of(node) if len(node.users) == 1 else None
        if not isinstance(layer, _Convolution):
            continue
        (user,) = node.users
        others = [each for each in user.all_input_nodes if each is not node]
        if user.target in (operator.add, operator.iadd) and len(others) == 1:
            if not _may_overwrite(others[0], node, user, place):
                continue
            node.args = (*node.args, others[0])
            absorb(user, node)
        if len(node.users) == 1 and isinstance(layer_of(user := next(iter(node.users))), nn.ReLU):
            layer.activation = "relu"
            absorb(user, node)
    network.recompile()


def _may_overwrite(
    shortcut: fx.Node, convolution: fx.Node, total: fx.Node, place: dict[fx.Node, int]
) -> bool:
    """Whether it is ready before the convolution, and nothing needs it from then on."""
    earlier = (shortcut, *(each for each in shortcut.users if each is not total))
    return shortcut.op == "call_module" and all(place[e] < place[convolution] for e in earlier)
