//! The tools that change something.
//!
//! Kafka has no conditional writes, so the gate's second preview, just before the write, is the last check.

pub(crate) mod configs;
pub(crate) mod groups;
pub(crate) mod offsets;
pub(crate) mod topics;
