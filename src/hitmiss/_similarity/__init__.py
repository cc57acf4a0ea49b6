"""How alike two images or texts are: embeddings, TF-IDF, nearest neighbours and near copies."""
