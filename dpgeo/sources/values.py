"""Turn a stored column into text, ids or numbers. Each value is read by itself, whatever its neighbours hold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dpgeo.arrays import Floats
from dpgeo.errors import InputError

# How programs write a missing value. Taken for an id, one of these would give its owners a second cap.
NO_ID = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None", "\\N")

# The bytes that can begin and end white space in UTF-8. Looking for them is far quicker than trimming.
_MAY_BE_SPACE = np.array([byte <= 32 or byte >= 128 for byte in range(256)])
_MAY_BE_NO_ID = np.isin(np.arange(256), [ord(word[0]) for word in NO_ID if word])

_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}({0}\d{{2,3}})*{0}\d{{3}}({1}\d*)?$"
_EITHER = r"^[+-]?[1-9]\d{{0,2}}{0}\d{{3}}$"


def plain(values: pa.Array) -> pa.Array:
    """The same values in one piece, with no dictionary or extension, and with one type for text and one for bytes."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_dictionary(values.type):
        return plain(plain(values.dictionary).take(values.indices))
    if values.type in (pa.large_string(), pa.string_view(), pa.null()):
        return values.cast(pa.string())
    if values.type in (pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(values.type):
        return values.cast(pa.binary())
    return values


def raw_bytes(values: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The offsets and the bytes of a string or binary array, without a copy."""
    _, offsets, data = values.buffers()
    if not len(values):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    return np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset), np.frombuffer(data or b"", np.uint8)


def first_where(values: pa.Array, mask: pa.Array) -> object:
    """The first value that a mask picks, for a message, or None."""
    return values.filter(mask)[0].as_py() if pc.any(mask).as_py() else None


def keep(values: pa.Array, mask: pa.Array) -> pa.Array:
    """The values, null wherever the mask is not true."""
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def _trimmed(text: pa.Array, *, ids: bool) -> pa.Array:
    offsets, data = raw_bytes(text)
    if len(data):
        first, last = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
        if _MAY_BE_SPACE.take(first).any() or _MAY_BE_SPACE.take(last).any():
            text = pc.utf8_trim_whitespace(text)
        elif np.count_nonzero(offsets[1:] == offsets[:-1]) == 0 and not (ids and _MAY_BE_NO_ID.take(first).any()):
            return text
    return keep(text, pc.invert(pc.is_in(text, pa.array(NO_ID if ids else [""]))))


def _spelled(values: pa.Array, name: str) -> pa.Array:
    if pa.types.is_floating(values.type):
        # pandas stores whole numbers as floats once one is missing, and 7.0 must still be "7".
        wide = values.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        digits = keep(wide, whole).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.coalesce(digits, keep(values, pc.invert(pc.is_nan(wide))).cast(pa.string()))
    try:
        return values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(f"The column {name!r} holds {values.type}, which cannot be read as text.") from None


def as_text(values: pa.Array, name: str) -> pa.Array:
    """Trimmed strings, null where blank. `name` is the column's, for messages."""
    return _trimmed(_spelled(plain(values), name), ids=False)


def id_type(stored: pa.DataType) -> pa.DataType:
    """The type in which ids of a stored type arrive: int64, binary or string."""
    stored = plain(pa.nulls(0, getattr(stored, "storage_type", stored))).type
    if pa.types.is_integer(stored):
        return pa.int64()
    return stored if stored == pa.binary() else pa.string()


def as_person(values: pa.Array, name: str, to: pa.DataType | None = None) -> pa.Array:
    """Ids, null where blank, in the type `to`, which by default is `id_type` of theirs."""
    values = plain(values)
    to = to or id_type(values.type)
    if to == pa.int64():
        return values.cast(to, safe=False)  # The top half of uint64 wraps round, and stays distinct.
    if to == pa.binary():
        offsets, _ = raw_bytes(values)
        return values if np.diff(offsets).all() else keep(values, pc.greater(pc.binary_length(values), 0))
    if pa.types.is_floating(values.type):
        exact_below = 2.0 ** {16: 11, 32: 24, 64: 53}[values.type.bit_width]
        wide = values.cast(pa.float64())
        if rounded := first_where(wide, pc.greater_equal(pc.abs(wide), exact_below)):
            raise InputError(
                f"The ids in {name!r} are stored as floating-point numbers, and {rounded} is too long for that: "
                "different people may have been rounded to one id. Store the ids as text or as integers."
            )
    return _trimmed(_spelled(values, name), ids=True)


def as_number(values: pa.Array, name: str, decimal: str | None = None, *, degrees: bool = False) -> pa.Array:
    """float64, null where blank, unreadable or not finite. In `degrees`, 48,857 can only have a decimal comma."""
    numbers = _numbers(values, name, decimal, degrees)
    finite = pc.is_finite(numbers)
    return numbers if pc.all(finite, min_count=0).as_py() else keep(numbers, finite)


def as_floats(values: pa.Array, name: str, decimal: str | None = None, *, degrees: bool = False) -> Floats:
    """Coordinates: as `as_number`, but in numpy, with NaN for null, and with no copy of stored doubles."""
    return nan_for_infinite(_numbers(values, name, decimal, degrees).to_numpy(zero_copy_only=False))


def nan_for_infinite(numbers: Floats) -> Floats:
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def _numbers(values: pa.Array, name: str, decimal: str | None, degrees: bool) -> pa.Array:
    values = plain(values)
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())  # The direct cast is not correctly rounded.
    if values.type != pa.string():
        if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or values.type == pa.bool_()):
            raise InputError(f"The column {name!r} holds {values.type}, not numbers.")
        return values.cast(pa.float64(), safe=False)
    text = _trimmed(values, ids=False)
    if degrees or decimal != "comma":
        if (numbers := _cast(text)) is not None:
            return numbers
    if degrees and (numbers := _cast(_commas_to_points(text))) is not None:
        return numbers
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = _signed_degrees(text) if degrees else _ungrouped(text, name, decimal)
    return keep(text, pc.match_substring_regex(text, _PLAIN_NUMBER)).cast(pa.float64())


def _cast(text: pa.Array) -> pa.Array | None:
    try:
        # A cast that fails on every value is slow, so a few go first.
        text[:16].cast(pa.float64())
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _commas_to_points(text: pa.Array) -> pa.Array:
    _, data = raw_bytes(text)
    swapped = data + (data == ord(",")).view(np.uint8) * np.uint8(ord(".") - ord(","))
    return pa.Array.from_buffers(text.type, len(text), [*text.buffers()[:2], pa.py_buffer(swapped)], offset=text.offset)


def _signed_degrees(text: pa.Array) -> pa.Array:
    """Rewrite 122,4° W as -122.4."""
    text = _commas_to_points(text)
    for pattern, signed in (
        (r"\s*°", ""),
        (r"^(?:[NE]\s*([\d.]+)|([\d.]+)\s*[NE])$", r"\1\2"),
        (r"^(?:[SW]\s*([\d.]+)|([\d.]+)\s*[SW])$", r"-\1\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, signed)
    return text


def _ungrouped(text: pa.Array, name: str, decimal: str | None) -> pa.Array:
    """Rewrite 1.234,5 and $1,234.5 as 1234.5, and refuse what could be read two ways."""
    text = pc.replace_substring_regex(text, r"^\((.*\d.*)\)$", r"-\1")
    text = pc.replace_substring_regex(text, r"^([+-]?)\p{Sc}[\s\p{Zs}]*|[\s\p{Zs}]*\p{Sc}$", r"\1")
    text = pc.replace_substring_regex(text, r"[\p{Zs}'\x{2019}](\d{3})", r"\1")
    by_commas = pc.match_substring_regex(text, _GROUPED.format(",", r"\."))
    by_points = pc.match_substring_regex(text, _GROUPED.format(r"\.", ","))
    if decimal is None:
        either = pc.match_substring_regex(text, _EITHER.format(","))
        like_point = pc.match_substring_regex(text, _EITHER.format(r"\."))
        by_points = pc.and_not(by_points, like_point)
        if pc.any(pc.and_not(pc.match_substring_regex(text, r"^[+-]?[\d.]*,\d+$"), by_commas)).as_py():
            either = pc.or_(either, like_point)  # Beside decimal commas, 1.234 may well be over a thousand.
        if value := first_where(text, either):
            raise InputError(
                f"The number {value!r} in the column {name!r} could have a decimal mark or a thousands separator. "
                "Give --decimal comma or --decimal point."
            )
    if decimal != "comma":
        text = pc.if_else(by_commas, pc.replace_substring(text, ",", ""), text)
    if decimal == "point":
        return text
    return _commas_to_points(pc.if_else(by_points, pc.replace_substring(text, ".", ""), text))
