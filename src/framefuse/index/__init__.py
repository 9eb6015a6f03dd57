"""The inverted index: segments of postings, ranked by BM25 and checked for geometry."""
