//! The tools that only look.

pub(crate) mod groups;
pub(crate) mod topics;
