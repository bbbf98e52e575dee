import os
import stat

import pytest

from semsearch._utils.files import atomic_write


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(tmp_path, mode):
    file = tmp_path / "export.jsonl"
    file.write_text("old")
    file.chmod(mode)
    with atomic_write(file) as stream:
        stream.write(b"new")
        assert stat.S_IMODE(os.fstat(stream.fileno()).st_mode) == 0o600
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    file = tmp_path / "export.jsonl"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(file) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("export.jsonl", "old")]
