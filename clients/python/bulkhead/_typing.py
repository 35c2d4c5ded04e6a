"""What Python 3.10's `typing` lacks. Type checkers bring typing_extensions, so the package need not depend on it."""

import sys
from typing import TYPE_CHECKING, Any

__all__ = ["Self", "Unpack"]

if sys.version_info >= (3, 11):
    from typing import Self, Unpack
elif TYPE_CHECKING:
    from typing_extensions import Self, Unpack
else:
    Self = Any

    class Unpack:
        def __class_getitem__(cls, _fields: object) -> object:
            return Any
