//! A checklist, as `doctor` prints it.

use console::style;
use orrery_core::{Check, Health};

use super::{line, table};

pub(crate) fn checks(checks: &[Check], width: Option<usize>) -> String {
    let row = |check: &Check| {
        let status = match check.status {
            Health::Ok => style("ok").green(),
            Health::Off => style("off").dim(),
            Health::Failed => style("failed").red().bold(),
        };
        vec![status.to_string(), line(&check.name), line(&check.detail)]
    };
    table(None, checks.iter().map(row), width)
}
