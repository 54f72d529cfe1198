"""A module or package for each kind of finding. Each defines `ANALYZER`, and none is registered."""

from pkgutil import iter_modules

KINDS = [found.name.replace("_", "-") for found in iter_modules(__path__)]
