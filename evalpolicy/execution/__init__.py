"""Where the work on batches runs: on this machine's threads, or on Dask workers."""
