"""udfgate's stand-in for PyFlink."""

import sys

from udfgate._standin.modules import become_pyflink

become_pyflink(sys.modules[__name__])
