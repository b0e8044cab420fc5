"""From a request or a bundle to a stored version.

In the web process    submitting, with inheriting, structures, assembling and windows; previewing
In a worker           preparing, then the engine's fit, then storing
Between registries    bundles, importing
"""
