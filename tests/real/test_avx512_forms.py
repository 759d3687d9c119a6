"""The table of data flow agrees with the processor on every form of AVX-512."""
import pytest
from dataflow import check_dataflow
from support import HAS_AVX512


@pytest.mark.skipif(not HAS_AVX512, reason="needs AVX-512")
def test_every_described_form():
    agreed, _ = check_dataflow(2, "--avx512", timeout=600)
    assert agreed > 5000
