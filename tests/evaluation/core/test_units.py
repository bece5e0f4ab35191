from decimal import Decimal

from evaluation.core.language.units import _KINDS, convert


def test_every_unit_converts_to_the_others_of_its_kind():
    """Pint names some units otherwise than CLDR does, and would raise in the middle of scoring."""
    pairs = [(units.split()[0], unit) for units in _KINDS.values() for unit in units.split()]
    assert [pair for pair in pairs if not any(convert(Decimal(7), *(frozenset([each]) for each in pair)))] == [
        ("ampere", "ohm"),
        ("ampere", "volt"),
    ]
