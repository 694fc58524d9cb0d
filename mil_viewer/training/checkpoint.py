"""A training run's state after its latest epoch, from which it goes on after a stop or a crash."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mil_viewer.store.array_cache import read_arrays, write_arrays


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, module: nn.Module, optimiser: torch.optim.Optimizer, place: Any) -> None:
        tensors = {f"weights/{name}": value for name, value in module.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
        write_arrays(self._path, arrays, json.dumps(place))

    def restore(self, module: nn.Module, optimiser: torch.optim.Optimizer) -> Any:
        """Load the weights and return the place that was saved with them, or None."""
        if (stored := read_arrays(self._path)) is None:
            return None
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, array in stored[0].items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = torch.tensor(array)
        # Storing gives a lone number one dimension.
        weights, own = groups.pop("weights"), module.state_dict()
        module.load_state_dict({name: weights[name].view_as(own[name]) for name in own})
        parameters = optimiser.param_groups[0]["params"]
        state = {
            int(index): {
                name: value.squeeze() if name == "step" else value.view_as(parameters[int(index)])
                for name, value in each.items()
            }
            for index, each in groups.items()
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return json.loads(stored[1])
