"""The codes of characters. Board code compares bytes with these, since indexing a str allocates."""

from lite._base.compat import const

TAB = const(9)
NEWLINE = const(10)
RETURN = const(13)
BLANK = const(32)
DOUBLE_QUOTE = const(34)
PERCENT = const(37)
QUOTE = const(39)
PLUS_SIGN = const(43)
DASH = const(45)
DOT = const(46)
ZERO = const(48)
FIVE = const(53)
NINE = const(57)
LEFT_BRACKET = const(91)
BACKSLASH = const(92)
RIGHT_BRACKET = const(93)
LOWER_A = const(97)
LOWER_B = const(98)
LOWER_C = const(99)
LOWER_D = const(100)
LOWER_E = const(101)
LOWER_F = const(102)
LOWER_G = const(103)
LOWER_N = const(110)
LOWER_O = const(111)
LOWER_R = const(114)
LOWER_S = const(115)
LOWER_T = const(116)
LOWER_X = const(120)
LOWER_Z = const(122)
DELETE = const(127)  # the last of ASCII, and a mask for all of it

LOWER_CASE = const(32)  # the bit that a small letter has and its capital lacks
CONTINUATION = const(0b10)  # the top two bits of each byte of a UTF-8 character but the first
