"""Patches modules as they are imported, and keeps this package's errors out of the application."""

import functools
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

logger = logging.getLogger("loadline")

Patch = Callable[[ModuleType], None]


@contextmanager
def suppress_errors() -> Iterator[None]:
    try:
        yield
    except Exception:
        logger.warning("Loadline could not observe a call.", exc_info=True)


def wrap_method(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces the method `name` with `wrapper`, which receives the original before the other arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call_wrapper(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, call_wrapper)


class PatchingLoader(Loader):
    def __init__(self, loader: Loader, patch: Patch) -> None:
        self.loader = loader
        self.patch = patch

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        # The module must see its real loader, through which it reads its resources.
        module.__loader__ = self.loader
        if module.__spec__:
            module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        with suppress_errors():
            self.patch(module)


class PatchingFinder(MetaPathFinder):
    def __init__(self, patches: Mapping[str, Patch]) -> None:
        self.patches = patches

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname not in self.patches:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(fullname, path, target)
            if spec and spec.loader:
                spec.loader = PatchingLoader(spec.loader, self.patches[fullname])
                return spec
        return None


def patch_when_imported(patches: Mapping[str, Patch]) -> None:
    """Applies each patch to the module of its name, without importing an SDK that the application does not use."""
    for name in patches.keys() & sys.modules.keys():
        with suppress_errors():
            patches[name](sys.modules[name])
    sys.meta_path.insert(0, PatchingFinder(patches))
