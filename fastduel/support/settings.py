"""The one declaration of a setting, which keywords, flags, sweep keys, storage and help read."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from fastduel.support.checks import InputError, number, one_of, shown, suggestion, whole

Check = Callable[[str, Any], Any]
Documented = TypeVar("Documented", bound=Callable[..., Any])


class UnknownKeywordError(InputError, TypeError):
    """This is also a TypeError, which is what Python raises for an unknown keyword."""


@dataclass(frozen=True)
class Setting:
    """Declare a setting. Calling it on a value checks that value, and returns its standard form."""

    name: str
    default: Any
    check: Check
    help: str
    metavar: str = "N"
    # What its flag takes: float is any number, list is several words, tuple is one word each time
    # that it is given, and bool is none.
    takes: type = float
    flags: tuple[str, ...] = ()  # by default, it has one flag: its name with dashes
    list_is_value: bool = False  # in a sweep, a list of numbers is one value and not an axis
    is_users: bool = False  # a user's own code declared it
    can_be_off: bool = False  # False differs from its default, and has the flag --no-<name>

    def __call__(self, value: Any) -> Any:
        says_none = self.takes is float and isinstance(value, str) and value.lower() == "none"
        is_unset = self.default is None and (value is None or says_none)
        return None if is_unset else self.check(self.name, value)

    def describe(self) -> str:
        silent = self.default in (None, ()) or self.takes is bool
        return self.help if silent else f"{self.help} (default: {self.default})"


def whole_number(least: int, most: int) -> Check:
    return partial(whole, least=least, most=most)


def real_number(least: float, most: float = 1e12, *, above: bool = False) -> Check:
    return partial(number, least=least, most=most, above=above)


def choice(*choices: str) -> Check:
    return partial(one_of, choices=choices)


def by_name(*settings: Setting) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


def with_defaults(given: Mapping[str, Any], settings: Mapping[str, Setting]) -> dict[str, Any]:
    """Check the given values, and add the default of every other setting."""
    for name in given:
        if name not in settings:
            hint = suggestion(name, settings)
            raise UnknownKeywordError(f"unknown keyword {shown(name)}. {hint}")
    return {
        name: setting(given[name]) if name in given else setting.default
        for name, setting in settings.items()
    }


def taking(settings: Mapping[str, Setting]) -> Callable[[Documented], Documented]:
    """Spell out a function's or a class's `**keywords` in its signature and its docstring."""

    def spell_out(target: Any) -> Any:
        function = vars(target)["__init__"] if isinstance(target, type) else target
        signature, text = inspect.signature(function), inspect.cleandoc(target.__doc__ or "")
        own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        more = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
            for name, setting in settings.items()
            if name not in signature.parameters
        ]
        # A docstring names `**keywords` where they are open to more than the settings.
        rest = [one for name, one in signature.parameters.items() if f"\n**{name}\n" in text]
        function.__signature__ = signature.replace(parameters=own + more + rest)
        entries = "".join(
            f"{name}\n{textwrap.indent(textwrap.fill(sentence(setting.help), 92), '    ')}\n"
            for name, setting in settings.items()
            if not re.search(rf"^(\w+, )*{name}(, \w+)*$", text, re.MULTILINE)
        )
        before, *after = re.split(r"\n\n(?=(?:Returns|Attributes|Examples)\n-)", text, maxsplit=1)
        target.__doc__ = "\n".join([before, "", "Other Parameters", "-" * 16, entries, *after])
        return target

    return spell_out


def sentence(help: str) -> str:
    return f"{help[:1].upper()}{help[1:]}."
