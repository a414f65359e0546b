"""Between element types and numpy's."""

from .._subset import refuse_other_names
from .._types import Type

get_dtype = Type.to_dtype
get_element_type = Type

__getattr__ = refuse_other_names(__name__)
