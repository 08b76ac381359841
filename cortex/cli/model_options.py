"""The flags that say how models run. They are made from the fields of RunOptions."""

from __future__ import annotations

import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields

from cortex.systems.options import RunOptions

PATH_METAVARS = ("DIR", "FILE")


class _OneSource(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: object, _: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(
                "one --rte source describes every image: mixing sources would leak the label through their style"
            )
        setattr(namespace, self.dest, value)


def add_model_options(parser: ArgumentParser, *only: str) -> None:
    """All of them, or `only` these topics and fields. A command must not take a flag that it would ignore."""
    group = parser.add_argument_group("how models run")
    for option in fields(RunOptions):
        if only and {option.name, option.metadata["topic"]}.isdisjoint(only):
            continue
        flag = dict(option.metadata["flag"])
        if option.default is False:
            flag["action"] = "store_true"
        elif option.name == "rte":
            flag["action"] = _OneSource
        elif flag.get("metavar") in PATH_METAVARS:
            flag["type"] = _existing_path
        group.add_argument("--" + option.name.replace("_", "-"), **flag)


def run_options(arguments: Namespace) -> RunOptions:
    names = {option.name for option in fields(RunOptions)}
    return RunOptions(**{name: value for name, value in vars(arguments).items() if name in names})


def _existing_path(path: str) -> str:
    path = os.path.expanduser(path)
    if not os.path.exists(path):
        raise ArgumentTypeError(f"{path}: no such file or folder")
    return path
