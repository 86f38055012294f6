import numpy as np

from changeboard.train.imitation import _LOGITS, _best_threshold


def threshold(unchanged, changed):
    bins = (np.searchsorted(_LOGITS, logits) for logits in (unchanged, changed))
    return _best_threshold(np.stack([np.bincount(found, minlength=len(_LOGITS) + 1) for found in bins]))


def test_a_faint_imitation_gets_a_threshold_between_its_two_kinds_of_ground():
    assert -6 <= threshold(np.linspace(-12, -6, 5000), np.linspace(-4, -1, 100)) < -4


def test_a_class_that_was_not_learned_is_not_made_to_propose_noise():
    assert threshold(np.linspace(-12, -2, 5000), np.linspace(-12, -2, 100)) == 0
    assert threshold(np.linspace(-12, -2, 5000), []) == 0
