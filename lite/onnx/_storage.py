"""How a tensor's data is stored."""

from lite._base.compat import const
from lite._base.dtypes import BITS, KINDS, byte_size, index_of

from ._schema import FIELDS, FORMS
from ._wire import fail

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message
    from ._wire import Form

_EXTERNAL = const(1)  # a tensor's `location`
_PACKED_BITS = const(4)  # elements up to this wide are listed a byte at a time
_WORD_BITS = const(32)  # narrower ones are listed in `i32`


class Storage:
    """Checks a tensor's data against its dimensions, and describes it.

    A unit is what ONNX's text lists: an element, half of a complex one, or a byte of 2-bit or 4-bit ones.
    """

    key: str  # the field that holds the data or, as "external", says where it is; "" for an unknown type
    form: "Form"  # of the units there
    units: int
    width: int  # the bits in a unit of raw data
    bits: int  # in an element; 0 for strings and unknown types
    count: int  # elements
    size: int  # their bytes

    def __init__(self, tensor: "Message") -> None:
        code = index_of(tensor.dtype)
        count = 1
        for dim in tensor.dims:
            if dim < 0:
                fail("a negative dimension", tensor._index["dims"][0])
            count *= dim
        self.bits = bits = BITS[code]
        self.count = self.units = count
        self.size = byte_size(code, count)

        kind = KINDS[code]
        if kind == "c":
            kind, bits, self.units = "f", bits // 2, 2 * count
        elif 0 < bits <= _PACKED_BITS:
            kind, bits, self.units = "u", 8, self.size
        elif bits < _WORD_BITS and kind != "i":  # a narrow float is listed as its bits
            kind = "u"
        self.width = bits
        self.form = kind, bits, False

        if tensor.location == _EXTERNAL:
            self.key = "external"
        elif not code:
            self.key = ""
        elif bits and tensor.has("raw"):
            self.key = "raw"
            start, stop = tensor._last("raw")
            _check_length(tensor, stop - start, self.size)
        else:
            self.key = _typed_field(kind, bits)
            self.form = FORMS.get(FIELDS["tensor"][self.key][0], self.form)
            _check_length(tensor, tensor._count(self.key), self.units)


def _typed_field(kind: str, bits: int) -> str:
    """The field that lists such units, where the data is not raw."""
    if bits < _WORD_BITS:
        return "i32" if bits else "strings"
    return "u64" if kind == "u" else kind + str(bits)


def _check_length(tensor: "Message", found: int, wanted: int) -> None:
    if found != wanted:
        cause = "data does not match dimensions (length %d, not %d) in tensor %r"
        fail(cause % (found, wanted, tensor.name), tensor._index["code"][0])
