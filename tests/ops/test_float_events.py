import pytest

import numr as nr


def test_silence_can_be_asked_for_and_restored():
    @nr.errstate(all="ignore", over="warn")
    def divide(x):
        return x / x

    saved = nr.seterr(all="warn")
    assert nr.isnan(divide(nr.zeros(1))).tolist() == [True]
    assert nr.seterr(**saved) == saved


@pytest.mark.parametrize("treatment", ["raise", "call", "print", "log", "loud"])
def test_a_report_cannot_be_asked_for(treatment):
    for control in (nr.seterr, nr.errstate):
        with pytest.raises(ValueError, match=f"invalid='{treatment}'"):
            control(invalid=treatment)


def test_errors_pass_through_the_context():
    with pytest.raises(KeyError), nr.errstate(all="ignore"):
        raise KeyError
