"""Importing this module lets `import pyflink` work without PyFlink, for unit tests.

Run `pytest -p udfgate.pyflink_standin`, or import it in conftest.py. An installed PyFlink wins.
"""

from udfgate._standin import install

install(over_real_pyflink=False)
