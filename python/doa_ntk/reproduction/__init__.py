"""The experiments of the two papers, on the full-wave simulator. docs/papers.md sets the results beside theirs."""
