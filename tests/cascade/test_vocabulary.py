import pickle
import subprocess
import sys

import numpy as np
import pytest

from spreadcast.data.vocabulary import Vocabulary


class Colliding(str):
    def __hash__(self):
        return len(self)


@pytest.mark.parametrize("text", [str, Colliding])
@pytest.mark.parametrize("at_first", [0, 1, 150])
def test_codes_agree_with_a_dict(text, at_first):
    plain = {text(number): number for number in range(at_first)}
    vocabulary = Vocabulary(plain)
    for numbers in np.random.default_rng(0).integers(400, size=(5, 100)):
        ids = list(map(text, numbers))
        assert vocabulary.encode(ids).tolist() == [plain.get(name, -1) for name in ids]
        assert vocabulary.add(ids).tolist() == [plain.setdefault(name, len(plain)) for name in ids]
    assert vocabulary.ids == list(plain)


def test_a_vocabulary_works_in_another_process():
    vocabulary = Vocabulary(["ann", "ben", "chen"])
    vocabulary.add(["dev"])
    program = "import pickle, sys; v = pickle.load(sys.stdin.buffer); print(*v.encode(v.ids))"
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps(vocabulary)
    )
    assert output.split() == [b"0", b"1", b"2", b"3"]
