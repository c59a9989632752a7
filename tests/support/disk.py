"""A disk that fills up."""

import resource
import sys
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def disk_full_after(size):
    """Bytes of each file. Python would keep a .pyc that was cut short, and never load it again."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with patch.object(sys, "dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
