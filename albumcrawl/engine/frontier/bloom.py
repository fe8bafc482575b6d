"""The size of the optional Bloom filter."""

import math

# Well under Redis's 2^32 bits a string, and small enough that a 32-bit hash stays even.
_MAX_SHARD_BITS = 2**24


def dimensions(capacity: int, error_rate: float) -> dict[str, int]:
    """Shards, bits a shard and hashes for `error_rate` at `capacity`. Empty for no filter."""
    if not capacity:
        return {}
    bits = -capacity * math.log(error_rate) / math.log(2) ** 2
    shards = math.ceil(bits / _MAX_SHARD_BITS)
    return {
        "shards": shards,
        "bits": math.ceil(bits / shards) | 1,
        "hashes": max(1, round(-math.log2(error_rate))),
    }
