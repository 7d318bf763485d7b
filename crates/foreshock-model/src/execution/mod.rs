//! What one task does: the rows that flow through it, its work, and its memory.

mod compress;
mod hashed_relation;
mod memory;
mod shuffle;
mod task;

pub use self::compress::Stream;
pub use self::hashed_relation::{broadcast_bytes, keys_of, packs_into_long, relation_bytes};
pub use self::memory::misses;
pub use self::shuffle::{Shuffle, partition_of};
pub use self::task::{Cache, Environment, Flow, Partitions, Spent, Task, Tasks, total};

#[cfg(test)]
mod tests;
