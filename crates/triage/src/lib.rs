//! From what each system's checks observed to one ranked report. It knows only core's types.

mod correlate;
mod report;
mod snapshot;

pub use self::{
    report::{Finding, Memory, Report, Verdict},
    snapshot::{Snapshot, SnapshotPart},
};
