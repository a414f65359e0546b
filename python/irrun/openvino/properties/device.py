"""Facts about the CPU."""

from .._subset import refuse_other_names
from ._key import Key

architecture = Key("DEVICE_ARCHITECTURE")
capabilities = Key("OPTIMIZATION_CAPABILITIES")
full_name = Key("FULL_DEVICE_NAME")

__getattr__ = refuse_other_names(__name__)
