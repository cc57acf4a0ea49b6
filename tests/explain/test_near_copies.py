"""The searches that stand in for comparing every pair, against doing just that."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from hitmiss._similarity import neighbours, text_copies, tfidf


def test_the_inverted_file_finds_near_vectors_and_compares_few_pairs():
    rng = np.random.default_rng(0)
    among = neighbours.unit_length(rng.normal(size=(20_000, 64)).astype(np.float32))
    queries = neighbours.unit_length(among[:500] + rng.normal(0, 0.04, (500, 64)).astype(np.float32))
    assert (neighbours.nearest(queries, among, 2).places[:, 0] == (queries @ among.T).argmax(axis=1)).mean() >= 0.99
    compared = sum(len(visitors) * len(members) for visitors, members in neighbours.cells_to_search(queries, among))
    assert compared < 0.1 * len(queries) * len(among)


def corpus(count):
    rng = np.random.default_rng(0)
    words = ["Café", "naïve", "x", *(f"w{k}" for k in range(60))]
    return ["", "?", *(", ".join(rng.choice(words, rng.integers(1, 25))) for _ in range(count))]


def test_tfidf_is_scikit_learns_however_it_is_chunked(monkeypatch):
    monkeypatch.setattr(tfidf, "CHUNK", 2000)
    known, new = corpus(300)[:200], corpus(300)[150:]
    reference = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2, token_pattern=r"\w+").fit(known)
    vocabulary = tfidf.TermIndex.of(known, fewest=2)
    assert vocabulary.names(np.arange(len(vocabulary))) == reference.get_feature_names_out().tolist()
    np.testing.assert_allclose(vocabulary.vectors(new).toarray(), reference.transform(new).toarray(), atol=1e-6)


def test_minhash_finds_the_copies_that_comparing_every_pair_does():
    among = corpus(300)
    queries = [text + " w1 w2"[: 3 * (place % 3)] for place, text in enumerate(among)]
    split = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+").build_analyzer()
    ours, theirs = ([set(split(text)) for text in side] for side in (queries, among))
    expected = np.array([any(a and len(a & b) / len(a | b) >= 0.8 for b in theirs) for a in ours])
    found = text_copies.copies_among(queries, among) >= 0
    assert not (found & ~expected).any()
    assert found.sum() == pytest.approx(expected.sum(), rel=0.01)


def test_text_without_spaces_has_near_copies():
    sentence = "我的银行卡昨天在车站丢了请帮我马上冻结账户"
    groups = text_copies.copy_groups([sentence, "今天的汇率是多少", sentence + "吧", "", ""])
    assert groups[0] == groups[2]
    assert len(set(groups)) == 4
