//! A checklist, as `doctor` prints it.

use console::style;
use serde::Serialize;

use super::{line, table};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Not configured, which is no fault.
    Off,
    Failed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub detail: String,
}

impl Check {
    pub fn new(name: &str, status: Health, detail: impl ToString) -> Self {
        Self {
            name: name.into(),
            status,
            detail: orrery_core::redact::text(&detail.to_string()).into_owned(),
        }
    }
}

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
