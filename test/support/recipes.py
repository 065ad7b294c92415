"""The shipped recipes, scaled down."""

import os
import socket

import yaml

from support.commands import succeeds
from support.media import ROOT

BRIEF = {"steps": 2, "batch_size": 2}


def merged(base, changes):
    return base | {
        key: merged(base[key], value) if isinstance(value, dict) and key in base else value
        for key, value in changes.items()
    }


def training(name, data, folder, **changes):
    """The words of the command."""
    recipe = yaml.safe_load((ROOT / f"training/recipes/{name}.yaml").read_text())
    folder.mkdir(exist_ok=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(merged(recipe, changes)))
    return ["surg-assist-train", folder / "recipe.yaml", "--data", data, "--out", folder / "bundle"]


def in_two_processes(*words):
    """Run a script under torchrun, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr", "127.0.0.1", "--master-port", free.getsockname()[1]]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return succeeds("torchrun", "--nproc-per-node", 2, *address, *words, env=loopback)
