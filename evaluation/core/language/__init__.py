"""Reads numbers, units and dates as people write them. Their names in each language come from Unicode's CLDR.

Every function here takes text that `evaluation.core.values.normalise` has been applied to.
"""
