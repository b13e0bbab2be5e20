"""Host steps: the operators `host.*`, which run between WebNN graphs, in numpy or JavaScript.

A step's option `defines` lists the dimensions that become known when it runs. Each is an axis of
one of its results, and takes that axis's length.
"""
