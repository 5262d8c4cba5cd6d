import re

import torch

from lbnet.models.torch_files import read_state_dict


def test_add_list_and_remove(lbnet, tiny_model):
    added = lbnet("models", "add", tiny_model(3), "--name", "faces")
    assert added == (0, "Added faces (×3). Use it with --model faces\n", "")

    listing = lbnet("models").out
    assert listing == lbnet("models", "list").out
    assert re.search(r"^faces +×3 +ready", listing, re.MULTILINE)
    assert re.search(r"^lbnet-t-paper +×2, ×3, ×4 +not downloaded", listing, re.MULTILINE)

    assert lbnet("models", "remove", "faces") == (0, "Removed faces.\n", "")
    assert "faces" not in lbnet("models").out


def test_unused_tensors_are_reported(lbnet, shared_data, tmp_path):
    weights = read_state_dict((shared_data / "published" / "LBNet-T_X4.pt").read_bytes())
    torch.save({**weights, "spare.weight": torch.ones(3)}, tmp_path / "extra.pt")
    status, out, err = lbnet("models", "add", tmp_path / "extra.pt")
    assert (status, out.split(".")[0]) == (0, "Added extra (×4)")
    assert "spare.weight" in err
