import runpy

import numpy as np
import pytest

from dpgeo import arrays
from dpgeo.errors import DpgeoError


def test_a_numpy_that_counts_in_32_bits_is_refused(monkeypatch):
    narrow = np.dtype(np.int32)
    monkeypatch.setattr(np, "dtype", lambda _: narrow)
    with pytest.raises(DpgeoError, match="numpy 2 or later"):
        runpy.run_path(arrays.__file__)
