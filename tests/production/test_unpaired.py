import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

import hitmiss
from populations import binary, detection, label_maps, multiclass, multilabel, sampled

OLD, NEW = hitmiss.from_matrix([[700, 100], [40, 160]]), hitmiss.from_matrix([[300, 50], [45, 75]])


def test_a_rate_s_change_has_newcombe_s_interval_and_leaves_zero_at_its_p_value():
    def change(level=0.95):
        return hitmiss.compare(OLD, NEW, unpaired=True, level=level).difference["summary"]["accuracy"]

    found = change()
    assert (found["low"], found["high"]) == pytest.approx(confint_proportions_2indep(375, 470, 860, 1000, "newcomb"))
    assert change(1 - found["p"])["high"] == pytest.approx(0, abs=1e-6)


def test_bare_counts_compare_and_gate(cli):
    cli("counts", "--tp", 160, "--fp", 100, "--fn", 40, "--save", "a")
    cli("counts", "--tp", 75, "--fp", 50, "--fn", 45, "--save", "b")
    result = cli("compare", "a", "b", "--unpaired", "--require", "recall.change.high >= 0")
    assert result.status == 1 and "Recall went from 80.0% to 62.5%: worse." in result.out and "fixed" not in result.out
    assert "none was fixed or broken" in cli("compare", "a", "b", "--unpaired", "--errors", "e.csv").err


@pytest.mark.parametrize("draw", [binary, multiclass, multilabel, detection, label_maps, sampled])
def test_every_task_is_compared_printed_and_reported(draw, tmp_path):
    rng = np.random.default_rng(0)
    old, new, third = (draw(rng, size)[0] for size in (100, 150, 80))
    comparison = hitmiss.compare(old, new, unpaired=True)
    changes = {name: each for name, each in comparison.difference["summary"].items() if each["p"] is not None}
    assert changes and "unpaired" in str(comparison) and "fixed" not in comparison.difference
    for name, each in changes.items():
        assert each["change"] == pytest.approx(new.summary[name] - old.summary[name])
        assert each["low"] <= each["change"] <= each["high"]
    comparison.report(tmp_path / "two.html")
    several = hitmiss.compare(old, new, third, unpaired=True)
    several.report(tmp_path / "three.html")
    assert len(several.to_dict()["differences"]) == 2 and "unpaired" in str(several)


def test_only_shared_classes_and_slices_are_compared():
    old = hitmiss.classify({"truth": list("aabbcc") * 9, "pred": list("abbbcc") * 9, "site": list("xy") * 27})
    new = hitmiss.classify({"truth": list("aabbdd") * 9, "pred": list("aabbda") * 9, "site": list("yz") * 27})
    found = hitmiss.compare(old, new, unpaired=True, by="site").difference
    assert (list(found["classes"]), list(found["slices"]["site"]), found["macro"]) == (["a", "b"], ["y"], {})


def test_different_items_name_the_option_and_different_tasks_are_refused():
    short, long = hitmiss.classify([0, 1], [0, 1]), hitmiss.classify([0, 1, 1], [0, 1, 0])
    with pytest.raises(hitmiss.InputError, match="use unpaired=True"):
        hitmiss.compare(short, long)
    with pytest.raises(hitmiss.InputError, match="one kind"):
        hitmiss.compare(short, hitmiss.classify(list("abc"), list("abc")), unpaired=True)
    with pytest.raises(hitmiss.InputError, match="different positive classes"):
        hitmiss.compare(short, hitmiss.classify([0, 1], [0, 1], positive=0), unpaired=True)
