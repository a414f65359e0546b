"""The number of requests to run at once."""

from .._subset import refuse_other_names
from ._key import Key


class Num(int):
    AUTO, NUMA = -1, -2


num = Key("NUM_STREAMS")

__getattr__ = refuse_other_names(__name__)
