//! The one place where secrets are removed, before text reaches a model, a surface, a log or the record.

mod names;
mod scan;
mod shapes;
mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::{Map, Value};

use self::names::is_secret;
pub use self::stream::Stream;

pub const MARKER: &str = "[REDACTED]";

pub fn text(text: &str) -> Cow<'_, str> {
    let secrets = scan::secrets(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            clean.extend([&text[copied..secret.start], MARKER]);
        }
        copied = copied.max(secret.end);
    }
    clean.push_str(&text[copied..]);
    Cow::Owned(clean)
}

/// Redacts every string, and every value whose name says that it is a secret. The shape stays the same.
#[must_use]
pub fn json(mut value: Value) -> Value {
    clean(&mut value, false);
    value
}

pub fn has_marker(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MARKER),
        Value::Array(items) => items.iter().any(has_marker),
        Value::Object(fields) => fields.iter().any(|(key, field)| key.contains(MARKER) || has_marker(field)),
        _ => false,
    }
}

fn clean(value: &mut Value, named_secret: bool) {
    match value {
        Value::String(string) if string.is_empty() => {}
        Value::String(_) | Value::Number(_) if named_secret => *value = MARKER.into(),
        Value::String(string) => {
            if let Cow::Owned(redacted) = text(string) {
                *string = redacted;
            }
        }
        Value::Array(items) => {
            clean_command(items);
            let mut after_secret_flag = false;
            for item in items {
                let is_flag = item.as_str().is_some_and(|word| word.starts_with("--") && !word.contains('='));
                clean(item, named_secret || (after_secret_flag && !is_flag));
                after_secret_flag = is_flag && item.as_str().is_some_and(is_secret);
            }
        }
        Value::Object(fields) => {
            let secret_pair = names_a_secret(fields);
            for (key, field) in fields {
                clean(field, is_secret(key) || (secret_pair && (key == "value" || key.ends_with("_value"))));
            }
        }
        _ => {}
    }
}

/// A command's words give its password away only when they are read together.
fn clean_command(items: &mut [Value]) {
    if !items
        .first()
        .and_then(Value::as_str)
        .is_some_and(|program| !program.contains(' ') && shapes::takes_a_password(&format!("{program} ")))
    {
        return;
    }
    let line = items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ");
    let (secrets, mut start) = (shapes::secrets(&line), 0);
    for item in items.iter_mut().filter(|item| item.is_string()) {
        let end = start + item.as_str().map_or(0, str::len);
        if secrets.iter().any(|secret| secret.start < end && start < secret.end) {
            *item = MARKER.into();
        }
        start = end + 1;
    }
}

/// Whether this is a pair such as `{"name": "DB_PASSWORD", "value": …}`.
fn names_a_secret(fields: &Map<String, Value>) -> bool {
    fields.iter().any(|(key, field)| {
        matches!(key.as_str(), "name" | "key" | "config_name") && field.as_str().is_some_and(is_secret)
    })
}
