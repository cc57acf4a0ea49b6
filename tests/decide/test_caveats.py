"""What a user must be told before deploying a choice."""

import hitmiss
from samples import boxes, labels


def notes_of(document):
    return {note["code"]: note["message"] for note in document["notes"]}


def test_thresholds_by_class_state_their_false_positives_together():
    found = hitmiss.detect(*boxes(0, images=200))
    document = found.to_dict(target_fp_per_image=0.3)
    own = {name: each["threshold"] for name, each in document["decision"]["classes"].items()}
    assert f"raise {found.at(own).summary['fp_per_image']:.3g} false" in notes_of(document)["target_by_class"]


def test_a_class_whose_threshold_is_not_promised_is_named():
    document = hitmiss.classify(**labels("multilabel", 0), multilabel=True).to_dict(target_recall=0.98)
    assert document["decision"]["classes"]["0"]["basis"] == "none"
    assert "'0'" in notes_of(document)["too_little_data_by_class"]


def test_a_threshold_on_logits_is_said_to_be_a_probability(cli, tmp_path):
    (tmp_path / "in.csv").write_text("truth,score\n1,3\n0,-2\n")
    assert "not a logit" in " ".join(cli("classify", "in.csv", "--logits", "--best-f1").out.split())
