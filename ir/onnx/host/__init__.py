"""Rules that use host steps. They go before the stock rules while `add-host-steps` runs."""
