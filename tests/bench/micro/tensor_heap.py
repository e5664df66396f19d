"""Load lite and do a job with only some heap free. Arguments: elements, free bytes, styles."""

import sys

from support import leave_free
from tensor_work import floats, work

data = floats(int(sys.argv[1]), "scientific")
ballast = leave_free(int(sys.argv[2]))
for style in sys.argv[3:]:
    work(style, data, 100)
