"""Do some jobs with only so much heap free once lite is loaded. Arguments: elements, free bytes, styles."""

import sys

from support import leave_free
from tensor_work import floats, work

count, free, *styles = sys.argv[1:]
for style in styles:
    work(style, floats(2, "scientific"), 0)  # loads the code
data = floats(int(count), "scientific")
ballast = leave_free(int(free))
for style in styles:
    work(style, data, 100)
