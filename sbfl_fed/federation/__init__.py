"""The team server and its members."""

import os

# Flower calls home unless told otherwise, and reads these when it is imported.
os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1", FLWR_TRACING_ENABLED="0")
