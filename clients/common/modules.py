"""Importing a file by its path."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def comes_from(module: ModuleType, path: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == path.resolve()


def import_file(name: str, path: Path) -> ModuleType:
    """Runs it afresh, whatever its suffix, as the module of this name."""
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module
