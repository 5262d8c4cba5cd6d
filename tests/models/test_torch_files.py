"""The format before PyTorch 1.6, in which most older upscalers were published."""

import io
import os
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lbnet.errors import LBNetError
from lbnet.models.torch_files import read_state_dict

TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.int64, torch.bool]


def saved(contents, zipped=False):
    file = io.BytesIO()
    torch.save(contents, file, _use_new_zipfile_serialization=zipped)
    return file.getvalue()


@given(st.sampled_from(TYPES), st.integers(0, 5), st.integers(1, 5), st.booleans())
def test_tensors_come_back_exactly(dtype, rows, columns, zipped):
    whole = torch.arange(rows * columns).view(rows, columns).to(dtype)
    state = {"whole": whole, "view": whole.T[1:, ::2], "scalar": torch.tensor(3)}
    state["parameter"] = torch.nn.Parameter(torch.ones(columns))
    contents = {"params": state, "milestones": Counter([3]), "moments": [torch.ones(2)]}
    torch.testing.assert_close(read_state_dict(saved(contents, zipped)), state, rtol=0, atol=0)


def test_a_file_cut_anywhere_is_refused():
    content = saved(torch.nn.Linear(2, 2).state_dict())
    assert list(read_state_dict(content)) == ["weight", "bias"]
    for length in range(len(content)):
        with pytest.raises(LBNetError, match="damaged"):
            read_state_dict(content[:length])


def test_no_code_is_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert list(read_state_dict(saved({"a": torch.ones(1), "b": MakesAFolder()}))) == ["a"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("contents", [torch.nn.Linear(2, 2), {"a": torch.ones(1).expand(10**12)}])
def test_a_whole_module_or_a_size_that_is_not_stored_is_refused(contents):
    with pytest.raises(LBNetError, match="plain network weights"):
        read_state_dict(saved(contents))
