"""How much is held, and worked on, at once."""

from dataclasses import replace

from evalpolicy.frozen import frozen


@frozen
class Limits:
    """Sizes that trade memory for time.

    Tests pass small ones, so that a few rows go the way that a billion do.
    """

    batch_rows: int = 2**21
    """The rows in a batch of a Parquet file, an Arrow file, a frame or a join."""
    batch_scores: int = 2**24
    """The rows times the classes in such a batch, where each class has a column or a score."""
    whole_row_cells: int = 2**21
    """The rows times the columns in such a batch, where every column is read."""
    chunk_bytes: int = 2**24
    """The bytes in a batch of a CSV or JSON Lines file. A line may be four times as long."""
    chunk_lines: int = 2**19
    """The lines in such a batch, since each takes memory however short it is."""
    json_array_bytes: int = 2**20
    """The bytes in a batch of a JSON array."""
    arrow_stream_bytes: int = 2**24
    """The bytes of an Arrow stream that are decoded together."""
    inflated_bytes: int = 2**32
    """The size to which a compressed binary file may always inflate on disk."""
    join_bytes: int = 2**30
    """Files larger than this together are joined one share of the ids at a time."""
    kept_bytes: int = 300 * 2**20
    """The validated batches that stay in memory between passes.

    Each partitioned copy has as much, unless its scores alone would take more.
    """
    hashes_at_once: int = 2**24
    """The ids that are checked for repeats together."""
    lines_at_once: int = 2**19
    """The lines of a fingerprint that are sorted together."""
    sorted_bytes: int = 2**27
    """Those that wait their turn in memory. The others wait on disk."""
    quantile_buckets: int = 2**20
    """The ranges in which one pass counts a column's rows, to find its quantiles."""
    thresholds_at_once: int = 6_000_000
    """The most thresholds in one chunk of a curve."""
    partitioned_thresholds: int = 2**19
    """Those in a chunk of a longer curve whose rows are partitioned. Short chunks are quicker."""
    unsorted_thresholds: int = 1024
    """With more thresholds than this, scores are put in order before they are looked up among them.
    """
    pending_entries: int = 2**22
    """The entries of batches' histograms that may wait to be added up."""
    sample_stride: int = 1021
    """One score in so many is sampled, to cut a long curve into chunks.

    It is prime, so that rows whose classes take turns are sampled in every class.
    """
    rows_scanned_whole: int = 200_000
    """With more rows than this, a search first finds where rules on groups may hold."""
    rows_swept_whole: int = 2_000_000
    """With more rows than this, a sweep picks its thresholds from that sample."""
    connect_seconds: float = 5
    """How long a Dask scheduler may take to answer."""

    def for_classes(self, count: int) -> "Limits":
        """The limits for rows that have a value for each of so many classes."""
        return replace(self, batch_rows=min(self.batch_rows, self.batch_scores // count + 1))


DEFAULT_LIMITS = Limits()
