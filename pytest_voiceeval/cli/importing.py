"""`voiceeval import FORMAT PATH --out DIR`.

A format is a module of `importers` with `add_arguments(parser)` for its own options and `run(args) -> str`, which
converts `args.path` into `args.out` and says what it wrote.
"""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

from pytest_voiceeval.errors import printable

_FORMATS = {"eva": "eva", "tau2": "tau2", "eva-run": "eva_run"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(required=True, metavar="FORMAT")
    for name, module_name in _FORMATS.items():
        importer = importlib.import_module(f"pytest_voiceeval.importers.{module_name}")
        summary = (importer.__doc__ or "").partition("\n")[0]
        command = formats.add_parser(name, help=summary, description=summary)
        command.add_argument("path", type=Path, metavar="PATH")
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
        importer.add_arguments(command)
        command.set_defaults(importer=importer.run)


def run(args: argparse.Namespace) -> int:
    print(printable(args.importer(args)))
    return 0
