"""Sort the samples of all nodes by a feature, and count the classes on each side of a cut.

This file only makes splits.py fast. It packs several numbers into one integer twice:

- A sample becomes one key, because sorting integers is several times faster than `argsort`. `node` and `rank` decide
  the order. `class` and `weight`, together the tag, are carried along.

      +--------------+--------------+-------------+------------+
      |     node     |     rank     |    class    |   weight   |
      +--------------+--------------+-------------+------------+
                node_shift     rank_shift    class_shift       0

- Class counts share 64-bit words, so that one addition adds them all. With up to 65,535 rows, four fit in one word.

      +-----------+-----------+-----------+-----------+
      |  class 3  |  class 2  |  class 1  |  class 0  |
      +-----------+-----------+-----------+-----------+
"""

import numpy as np

from diffmodes.forest.samples import RankedTable, Samples
from diffmodes.forest.trees import gather


class SampleSorter:
    """The samples of one level, in the order of the last call of `sort_by`.

    A cut is the index of the last sample on its left. Node i holds the samples `bounds[i] : bounds[i + 1]`.
    """

    def __init__(self, table: RankedTable, samples: Samples) -> None:
        self.table = table
        self.samples = samples
        self.class_shift = int(samples.weights.max()).bit_length()
        self.rank_shift = self.class_shift + (table.class_count - 1).bit_length()
        self.node_shift = self.rank_shift + (table.row_count - 1).bit_length()
        fits_32_bits = samples.node_count << self.node_shift < 2**32
        key_type = np.uint32 if fits_32_bits else np.uint64  # shorter keys sort faster

        # Only the rank depends on the feature, so the other fields are packed once.
        self.keys_without_rank = samples.nodes.astype(key_type) << self.node_shift
        self.keys_without_rank |= gather(table.classes << self.class_shift, samples.rows)
        self.keys_without_rank |= samples.weights
        self.lowest_keys = np.arange(samples.node_count + 1, dtype=key_type) << self.node_shift

        # A sample adds its weight to the count of its class.
        self.count_type = np.min_scalar_type(table.row_count)
        classes, weights = np.divmod(np.arange(table.class_count << self.class_shift), 2**self.class_shift)
        self.counts_by_tag = self._pack_counts(np.eye(table.class_count, dtype=int)[classes] * weights[:, None])
        self.node_counts = self._pack_counts(samples.class_counts)

    def sort_by(self, features: np.ndarray) -> None:
        """Order the samples by node, and within each node by the value of `features[node]`."""
        self.keys = self.samples.look_up(self.table.ranks, features).astype(self.lowest_keys.dtype, copy=False)
        self.keys <<= self.rank_shift
        self.keys |= self.keys_without_rank
        self.keys.sort()
        self.bounds = np.searchsorted(self.keys, self.lowest_keys)

    def compare_neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Return two (samples - 1,) masks: whether the next sample has the same value, and whether another class."""
        differing_bits = self.keys[1:] ^ self.keys[:-1]
        is_tied = differing_bits < 2**self.rank_shift
        differing_bits &= 2**self.rank_shift - 2**self.class_shift  # keep the class field
        return is_tied, differing_bits != 0

    def count_classes(self, cuts: np.ndarray, cuts_per_node: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (cuts, classes) counts in each cut's node, to its left and to its right."""
        increments = gather(self.counts_by_tag, self.keys & (2**self.rank_shift - 1))
        increments[self.bounds[1:-1]] -= self.node_counts[:-1]  # the cumulative sum restarts from zero at each node
        left_words = gather(np.cumsum(increments, axis=0, out=increments), cuts)
        right_words = np.repeat(self.node_counts, cuts_per_node, axis=0) - left_words
        return self._unpack_counts(left_words), self._unpack_counts(right_words)

    def get_values(self, indices: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Return the values of the samples at `indices`, which were sorted by these `features`."""
        ranks = (self.keys[indices] & (2**self.node_shift - 1)) >> self.rank_shift
        return self.table.sorted_values[features, ranks]

    def _pack_counts(self, counts: np.ndarray) -> np.ndarray:
        """Convert (n, classes) counts to (n, words) words."""
        class_count = self.table.class_count
        padding = -class_count % (8 // self.count_type.itemsize)
        fields = np.zeros((len(counts), class_count + padding), self.count_type)
        fields[:, :class_count] = counts
        return fields.view(np.uint64)

    def _unpack_counts(self, words: np.ndarray) -> np.ndarray:
        """Convert (n, words) words to (n, classes) counts."""
        return words.view(self.count_type)[:, : self.table.class_count]
