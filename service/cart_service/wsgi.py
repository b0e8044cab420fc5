"""For a server of your own: `gunicorn cart_service.wsgi:app`, beside `cart worker`. Every call needs a key."""

import os
import threading

from cart_service.config import Config
from cart_service.http.app import create_app
from cart_service.logs import capture_library_logs
from cart_service.registry.migration import require_current
from cart_service.runtime.process import load_kernels

capture_library_logs()
app = create_app(Config.from_environment())
require_current(app.extensions["runtime"].db)
app.extensions["runtime"].db.close()
# A first compilation outlasts gunicorn's patience with a silent worker. /readyz tells when it is done.
_loading = threading.Thread(target=load_kernels, daemon=True)
_loading.start()
os.register_at_fork(before=_loading.join)  # under --preload, a worker would not inherit the thread
