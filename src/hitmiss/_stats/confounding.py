"""Tells the slices that are weak in their own right from those that only mirror something else."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import FALSE_POSITIVES
from hitmiss._stats.significance import deviance_z, score_test
from hitmiss._stats.slice_tests import CLASS_MIX, Slicing, Weakness

STILL_A_FINDING = 0.05  # the uncorrected p-value that a slice must keep beside another explanation
UNCHANGED = 0.8  # an explanation that leaves this share of a slice's excess errors has explained nothing
MOST_EXPLANATIONS = 12  # stronger findings that one slice is held against


class Confounder(NamedTuple):
    """Something that makes whole sets of items easy or hard, such as the video that they come from."""

    name: str
    sets: Array  # by item
    strata: Array  # by item: the sets, or parts of them
    slicings: Sequence[Slicing]  # those that it may account for


def rule_out(confounder: Confounder, significant: Sequence[Weakness], tried: int, alpha: float) -> None:
    """A slice stands if it is weak within the strata, or across so many sets that each can count as one trial.

    Sets are only ever a rough guide to what made the items alike. So where they account for most of a slice's excess
    errors, what is left counts only if it is far beyond chance. `tried` is the number of tests that were listed.
    """
    suspects = [test for test in significant if test.slicing in confounder.slicings and test.mirrors is None]
    for test in suspects:
        trials, inside, pooled = test.trials, test.inside, np.zeros_like(test.trials.item)
        correction = test.slicing.correction or tried
        across, whole = score_test(inside, trials.errors, trials.trials, confounder.sets[trials.item], pooled)
        within, excess = trials.test_within(inside, confounder.strata[trials.item])
        if excess >= UNCHANGED * whole or across * correction <= alpha:
            continue
        bar = alpha / len(suspects) if excess >= whole / 2 else alpha**2 / correction
        if within > bar:
            test.mirrors = confounder.name


def unmasked(tests: Sequence[Weakness], findings: Sequence[Weakness], correction: int, alpha: float) -> list[Weakness]:
    """Those that are significant when like is compared with like, with that p-value.

    A finding among the rest raises the rest's error rate, and so can hide a second weakness.
    """
    revealed = []
    for test in tests:
        # False positives and pixels must also pass tests that know no strata.
        if test.slicing.is_named or test.trials.kind == FALSE_POSITIVES or test.trials.are_pixels:
            continue
        *_, (explanation, strata) = explanations(test, findings)
        p = correction * test.trials.test_within(test.inside, strata)[0]
        if isinstance(explanation, Weakness) and p <= alpha:
            test.p = p
            revealed.append(test)
    return revealed


def findings_among(significant: Sequence[Weakness], alpha: float, earlier: Sequence[Weakness] = ()) -> list[Weakness]:
    """Flags the strongest first. Of two slices that stand in for each other, the one that was listed first stays."""
    findings = list(earlier)
    undecided = [test for test in significant if test.mirrors is None]

    def judge(test: Weakness) -> None:
        undecided.remove(test)
        test.mirrors = mirrored(test, findings, alpha)
        test.flagged = test.mirrors is None
        if test.flagged:
            findings.append(test)

    for test in sorted(undecided, key=strength, reverse=True):
        if test not in undecided:
            continue
        if mirrored(test, findings, alpha) is None:
            for rival in undecided[: undecided.index(test)]:
                if are_comparable(test, rival) and rival.excess > test.excess / 2 and stands_in_for(rival, test):
                    judge(rival)
        judge(test)
    return findings


def strength(test: Weakness) -> float:
    """Unlike a p-value, it neither underflows nor depends on how widely the slice was searched for."""
    return float(deviance_z(test.errors, test.size, test.trials.errors.sum(), test.trials.trials.sum()))


def are_comparable(one: Weakness, other: Weakness) -> bool:
    return one.trials is other.trials and one.slicing is not other.slicing


def stands_in_for(rival: Weakness, test: Weakness) -> bool:
    whole = test.trials.test_within(test.inside, np.zeros_like(test.trials.item))[1]
    return is_accounted_for(whole, *test.trials.test_within(test.inside, rival.inside.astype(int)))


def is_accounted_for(whole: float, p: float, excess: float) -> bool:
    """`whole` is a slice's excess errors, and `excess` what is left of them beside another explanation."""
    return excess < whole / 2 and (p > STILL_A_FINDING or excess < whole / 10)


def mirrored(test: Weakness, findings: Sequence[Weakness], alpha: float) -> Weakness | str | None:
    """What else accounts for a slice's extra errors: the mix of classes in it, or a stronger finding."""
    trials, inside, correction = test.trials, test.inside, test.slicing.correction
    whole = trials.test_within(inside, np.zeros_like(trials.item))[1]
    before = whole
    for explanation, strata in explanations(test, findings):
        p, excess = trials.test_within(inside, strata)
        # The best of many candidates always keeps some excess by luck, so it must pass its whole test again.
        fails_again = correction is not None and p * correction > alpha and excess < UNCHANGED * before
        overlaps = excess < whole / 2 and isinstance(explanation, Weakness) and shares_most_errors(test, explanation)
        if is_accounted_for(whole, p, excess) or fails_again or overlaps:
            return explanation
        before = excess
    return None


def shares_most_errors(test: Weakness, finding: Weakness) -> bool:
    return bool(test.trials.errors[test.inside & finding.holds(test.trials)].sum() > test.errors / 2)


def may_account_for(finding: Weakness, test: Weakness) -> bool:
    """A group that the user named gives way only to another such group, and never to a part of itself."""
    if not test.slicing.is_named:
        return True
    return finding.slicing.is_named and bool((finding.holds(test.trials) & ~test.inside).any())


def explanations(test: Weakness, findings: Sequence[Weakness]) -> Iterator[tuple[Weakness | str, Array]]:
    """Each with strata that take in the earlier ones. The findings that overlap the slice most come first."""
    trials, inside = test.trials, test.inside
    strata = trials.label.astype(np.int64)
    yield CLASS_MIX, strata
    # Findings for the other kind of error count too, so that one fault is not told under two names.
    others = [other for other in findings if other.slicing is not test.slicing and may_account_for(other, test)]
    others.sort(key=lambda other: -other.excess * trials.trials[inside & other.holds(trials)].sum() / other.size)
    for other in others[:MOST_EXPLANATIONS]:
        # Errors may rise all along a range, so all its bins count, and not only the worst.
        places = trials.places(other.slicing) + 1 if other.slicing.bins.edges else other.holds(trials)
        strata = np.unique(strata * (len(other.slicing.bins.names) + 1) + places, return_inverse=True)[1]
        yield other, strata
