"""The Executor's sizes and times. `docs/limits.md` lists those that a user can meet."""

# From this length a buffer or a pickle travels as a blob. It is below the length at which a
# journaled get goes through the daemon.
BLOB_BYTES = 48 * 1024

# Chunks that are sent and unanswered, for each worker: one in hand, and one waiting.
CHUNKS_PER_WORKER = 2

# A chunk is kept to all of these, unless it is a single call. They bound the memory of a `map`,
# and how long a result, a cancellation or a progress bar can lag.
CHUNK_CALLS = 8192
CHUNK_BYTES = 4 << 20
CHUNK_SECONDS = 0.05
# With very many workers, longer chunks keep the interpreter from being the bottleneck.
CHUNK_SECONDS_PER_WORKER = 0.001
# What a chunk costs besides its calls: its trips, and the interpreter's time.
OVERHEAD_SECONDS = 0.0006
# A shorter chunk costs more to send than to compute, so the next grows, by this factor at most.
SHORT_CHUNK_SECONDS = 0.001
GROWTH = 16
# A worker hands back the rest of a chunk that has run for this many times that.
OVERRUN = 3

# An idle worker lets go of the large arrays in its functions after this long.
IDLE_SECONDS = 0.5

# How far a `map` runs ahead of a slow item, in chunks for each worker and in bytes of results.
AHEAD_CHUNKS_PER_WORKER = 256
AHEAD_BYTES = 256 << 20

# Blobs that no call needs are kept in case one does, besides those of the latest chunk.
RECENT_BLOBS = 16
RECENT_BYTES = 256 << 20

# The most of the memory limit that one call's arguments or its result may take, and that all
# arguments may. Together they are below the seven eighths at which a put would wait.
VALUE_SHARE = 0.3
ARGUMENTS_SHARE = 0.55
# The memory limit that is assumed where the interpreter cannot see the store.
ASSUMED_MEMORY = 4 << 30

# The default of `max_crashes`, which is that of `prun`.
CRASHES = 5

# The lines of the run's standard error that are kept to explain its failure.
EXPLAINING_LINES = 20
