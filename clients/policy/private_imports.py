"""Keeps the modules beside one policy file apart from everyone else's of the same names."""

import pkgutil
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Final

SHARED_NAMES: Final = sys.stdlib_module_names | {"__main__", "clients"}
LIBRARY_FOLDERS: Final = {"site-packages", "dist-packages"}
ONE_AT_A_TIME: Final = threading.RLock()  # every thread has the same sys.modules


class PrivateImports:
    """Inside `with`, imports find this folder's modules. Outside it, they are put away.

    They keep their plain names in sys.modules, which is where late imports and pickle look.
    """

    def __init__(self, folder: Path) -> None:
        self._names = module_names_in(folder) - SHARED_NAMES
        self._modules: dict[str, ModuleType] = {}
        self._search_path = [str(folder.resolve())]

    def __enter__(self) -> None:
        ONE_AT_A_TIME.acquire()
        self._hidden = take_out(self._names)
        self._outer_path = sys.path.copy()
        sys.path[:0] = self._search_path
        sys.modules.update(self._modules)
        self._module_count = len(sys.modules)

    def __exit__(self, *_: object) -> None:
        try:
            if sys.path != self._search_path + self._outer_path:
                self._sort_added_folders()
            if len(sys.modules) != self._module_count:
                self._names |= set(filter(self._is_own, list(sys.modules)[self._module_count :]))
            self._modules = take_out(self._names)
            sys.path[:] = self._outer_path
            sys.modules.update(self._hidden)
        finally:
            ONE_AT_A_TIME.release()

    def _sort_added_folders(self) -> None:
        """What a policy adds to sys.path is its own. What a library adds is everyone's."""
        added = [entry for entry in sys.path if entry not in self._outer_path]
        shared = [entry for entry in added if LIBRARY_FOLDERS & set(Path(entry).parts)]
        own = [entry for entry in added if entry not in shared]
        self._search_path = list(dict.fromkeys(own + self._search_path))
        self._outer_path += shared

    def _is_own(self, name: str) -> bool:
        """Whether it was found directly in a folder of the policy's, unlike one in a venv there."""
        if "." in name or not (spec := getattr(sys.modules[name], "__spec__", None)):
            return False
        places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
        folders = {Path(entry).resolve() for entry in self._search_path}
        return any(Path(place).parent.resolve() in folders for place in places)


def module_names_in(folder: Path) -> set[str]:
    """A subfolder with no __init__.py is a package too, but as in Python, any other comes first."""
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    for subfolder in folder.glob("*/"):
        imported = sys.modules.get(subfolder.name)
        if imported and getattr(imported, "__file__", None) is None:
            names.add(subfolder.name)
    return names


def take_out(names: set[str]) -> dict[str, ModuleType]:
    """Removes those modules from sys.modules, with their submodules, and returns them."""
    found = [name for name in names if name in sys.modules]
    packages = tuple(f"{name}." for name in found if hasattr(sys.modules[name], "__path__"))
    if packages:
        found += [name for name in list(sys.modules) if name.startswith(packages)]
    return {name: sys.modules.pop(name) for name in found}
