"""Made-up documents with spans."""

import numpy as np

CLASSES = ("LOC", "ORG", "PER")
WORDS = ("alder", "brook", "café", "dune", "elm", "fjord", "glen", "🌲heath", "isle", "naïve")


def documents_with_spans(seed, count=60, model=0):
    """Records with both sides, as offsets. The predictions have scores, and every kind of error."""
    rng, slips, records = np.random.default_rng(seed), np.random.default_rng([seed, model + 1]), []
    for number in range(count):
        words = rng.choice(WORDS, 12).tolist()
        starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
        truth, pred = [], []
        for first in (0, 4, 8):
            label, length, slip = str(rng.choice(CLASSES)), int(rng.integers(1, 3)), slips.random()
            if rng.random() < 0.7:
                truth.append({"start": starts[first], "end": starts[first + length] - 1, "label": label})
            if slip < 0.8:
                said = str(slips.choice(CLASSES)) if slip < 0.2 else label
                end = starts[first + length + (0.2 <= slip < 0.35)] - 1
                pred.append({"start": starts[first], "end": end, "label": said, "score": round(slips.random(), 3)})
        records.append({"id": f"d{number}", "text": " ".join(words), "site": number % 4, "truth": truth, "pred": pred})
    return records
