//! Before and after, field by field.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::redact;

/// One field that differs. Its values are redacted; `null` means that the field is not there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FieldChange {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl FieldChange {
    pub fn is_hidden(&self) -> bool {
        redact::has_marker(&self.before) || redact::has_marker(&self.after)
    }

    /// The lines of a unified diff.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let sides =
            [('-', &self.before), ('+', &self.after)].into_iter().filter(|(_, value)| !value.is_null());
        let lines = sides.map(|(sign, value)| match value.as_str() {
            Some(text) if !text.is_empty() && !text.contains(char::is_control) => {
                format!("{sign} {}: {text}", self.path)
            }
            _ => format!("{sign} {}: {value}", self.path),
        });
        lines.map(|line| crate::text::revealed(&line))
    }
}

/// Compares the exact values, and shows the redacted ones: a changed secret is listed, but not revealed.
pub fn between(before: &Value, after: &Value) -> Vec<FieldChange> {
    let (before, after) = (leaves(before), leaves(after));
    let added = after.keys().filter(|path| !before.contains_key(*path));
    let shown = |side: &Leaves<'_>, path| side.get(path).map_or(Value::Null, |(_, shown)| shown.clone());
    (before.keys().chain(added))
        .filter(|path| before.get(*path).map(|leaf| leaf.0) != after.get(*path).map(|leaf| leaf.0))
        .map(|path| FieldChange {
            path: path.clone(),
            before: shown(&before, path),
            after: shown(&after, path),
        })
        .collect()
}

/// Each leaf's exact and shown value, by path.
type Leaves<'a> = IndexMap<String, (&'a Value, Value)>;

fn leaves(value: &Value) -> Leaves<'_> {
    let mut leaves = Leaves::new();
    collect(String::new(), value, &redact::json(value.clone()), &mut leaves);
    leaves
}

fn collect<'a>(path: String, exact: &'a Value, shown: &Value, leaves: &mut Leaves<'a>) {
    let fields = |value: &'a Value| value.as_object().into_iter().flatten();
    match exact {
        Value::Null => {}
        Value::Object(_) => {
            for (key, field) in fields(exact) {
                collect(
                    if path.is_empty() { key.clone() } else { format!("{path}.{key}") },
                    field,
                    &shown[key],
                    leaves,
                );
            }
        }
        Value::Array(items) if are_named(items) => {
            for (index, item) in items.iter().enumerate() {
                let (path, known) =
                    (format!("{path}[{}]", item["name"].as_str().unwrap_or_default()), leaves.len());
                for (key, field) in fields(item).filter(|(key, _)| *key != "name") {
                    collect(format!("{path}.{key}"), field, &shown[index][key], leaves);
                }
                if leaves.len() == known {
                    collect(format!("{path}.name"), &item["name"], &shown[index]["name"], leaves);
                }
            }
        }
        _ => drop(leaves.insert(path, (exact, shown.clone()))),
    }
}

/// Whether each item has a name of its own, so that items can be followed when their order changes.
fn are_named(items: &[Value]) -> bool {
    let mut names = std::collections::HashSet::new();
    items.iter().all(|item| item["name"].as_str().is_some_and(|name| names.insert(name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: Value, after: Value) -> Vec<String> {
        between(&before, &after).iter().flat_map(FieldChange::lines).collect()
    }

    #[test]
    fn named_items_are_followed_by_name() {
        let before = json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}], "n": 1});
        let after =
            json!({"env": [{"name": "C"}, {"name": "B", "value": "3"}, {"name": "A", "value": "1"}], "n": 1});
        assert_eq!(lines(before, after), ["- env[B].value: 2", "+ env[B].value: 3", "+ env[C].name: C"]);
    }

    #[test]
    fn a_changed_secret_is_listed_and_hidden() {
        let env = |value| json!([{"name": "DB_PASSWORD", "value": value}]);
        assert_eq!(
            lines(env("old"), env("new")),
            ["- [DB_PASSWORD].value: [REDACTED]", "+ [DB_PASSWORD].value: [REDACTED]"]
        );
    }

    #[test]
    fn a_value_cannot_forge_a_line_or_hide_behind_a_twin() {
        assert_eq!(lines(json!({}), json!({"a": "x\n+ b: y"})), [r#"+ a: "x\n+ b: y""#]);
        let twins = |first| json!({"env": [{"name": "A", "value": first}, {"name": "A", "value": "2"}]});
        assert_eq!(lines(twins("0"), twins("1")).len(), 2);
    }
}
