"""Embeds the usual nouns and places with the default model, so that no user has to wait for that.

Run it after changing either, or when the model has a new revision:

    uv run --extra embed scripts/embed_phrases.py
"""

import numpy as np

from hitmiss._explain.appearance.vocabulary import usual_phrases
from hitmiss._similarity.embedders import DEFAULT_MODEL, SHIPPED, CachedModel, batches

model, phrases = CachedModel(DEFAULT_MODEL), usual_phrases()
vectors = np.concatenate([model.loaded.words(batch) for batch in batches(phrases, "Embedding")])
np.savez_compressed(SHIPPED, revision=model.revision, phrases=phrases, vectors=vectors.astype(np.float16))
