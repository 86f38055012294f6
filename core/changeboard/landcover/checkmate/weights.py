"""A trained network's weights."""

from typing import TypeVar

from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import nn

from changeboard.errors import DatasetError
from changeboard.landcover.checkmate.trained import WEIGHTS, Trained
from changeboard.models.runtime import Runtime

Network = TypeVar("Network", bound=nn.Module)


def load_weights(network: Network, trained: Trained, runtime: Runtime) -> Network:
    try:
        load_model(network, trained.folder / WEIGHTS)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise DatasetError(f"{trained.folder} is damaged. Train it again with --overwrite.") from error
    return network.to(runtime.device).eval()
