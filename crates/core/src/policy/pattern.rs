//! Globs over the parts of a call.

use std::borrow::Cow;

use globset::{Glob, GlobMatcher};
use orrery_settings::FromSetting;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::Part;

/// A glob, in which letter case does not matter.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

/// How surely something matches. A rule that restricts applies from `Perhaps` up, and one that allows only at `Yes`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    Perhaps,
    Yes,
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text.to_lowercase())
    }

    pub fn as_str(&self) -> &str {
        self.0.glob().glob()
    }

    pub(super) fn fit(&self, part: &Part) -> Fit {
        match part {
            Part::Known(text) if self.matches(text) => Fit::Yes,
            Part::Known(_) | Part::Absent => Fit::No,
            Part::Undetermined => Fit::Perhaps,
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // A list with commas would match nothing, silently.
        let is_list = text.contains(',') && !text.contains('{');
        let glob =
            Glob::new(&text.trim().to_lowercase()).ok().filter(|_| !text.trim().is_empty() && !is_list);
        Ok(Self(
            glob.ok_or("this must be a name or a glob, such as shop-* or '{shop,cart}'")?.compile_matcher(),
        ))
    }
}

/// As a setting, it is a namespace's.
impl FromSetting for Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        // A pattern that can match no namespace would protect nothing, silently.
        let is_plausible =
            text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-*?[]!".contains(letter));
        Self::try_from(text.to_owned())
            .ok()
            .filter(|_| is_plausible)
            .ok_or_else(|| "a name or a glob such as kube-*".into())
    }
}

impl JsonSchema for Pattern {
    fn schema_name() -> Cow<'static, str> {
        "Glob".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
