"""The compiled steps of learning and prediction, one a file, over the flat tables of `layout`.

Kernels neither allocate nor check bounds: their callers size every array, and artifacts are checked on load.
"""
