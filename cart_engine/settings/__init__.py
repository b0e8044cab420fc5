"""Every setting of the engine, declared once. The API, the command line, the form and the estimators follow from these.

Nothing here imports numpy or Numba.
"""

from cart_engine.settings.declaration import CLASSIFICATION, REGRESSION, Setting  # noqa: F401
from cart_engine.settings.selection import COLUMN_CHOICES, SELECTORS  # noqa: F401
from cart_engine.settings.training import HOLDOUTS, ROLES, SETTINGS, Settings  # noqa: F401
