cat >test_sample.py <<'END'
import os, pytest

@pytest.mark.parametrize("word", ["one", "two"])
def test_files_and_capture(word, tmp_path, capfd):
    (tmp_path / word).write_text(word)
    os.system(f"cat {tmp_path / word}")
    assert capfd.readouterr().out == word

def test_that_fails():
    assert [1, 2] == [1, 3]
END
python3 -m pytest -q --basetemp=temporary | sed 's/ in [0-9.]*s.*//' || echo "status $?"
python3 -m venv environment
. environment/bin/activate
python -c 'import os, sys; print(os.path.relpath(sys.prefix))'
pip list --format=freeze
