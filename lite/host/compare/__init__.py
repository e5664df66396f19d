"""The one comparison, under `lite diff`, `lite validate` and `lite.host.testing`.

`verdict.compare` judges a recording against a reference. `validation.Validation` does the same for a test set
that is run on a board. Both give a `result.Comparison`.
"""
