//! Fits arguments to a schema. `key=value` gives only text, and models too quote numbers and objects.

use serde_json::{Map, Value};

pub(super) fn conform(args: Value, schema: &Value) -> Result<Map<String, Value>, String> {
    let no_fields = Map::new();
    let fields = schema["properties"].as_object().unwrap_or(&no_fields);
    let takes = || match fields.keys().map(String::as_str).collect::<Vec<_>>().as_slice() {
        [] => "It takes no arguments".to_owned(),
        names => format!("It takes {}", names.join(", ")),
    };
    let args = match args {
        Value::Object(args) => args,
        Value::Null => Map::new(),
        _ => return Err(format!("the arguments must be one JSON object. {}.", takes())),
    };

    let mut conformed = Map::new();
    for (name, value) in args {
        let value = match fields.get(&name) {
            // Where null is a value, it may mean something other than leaving the argument out.
            Some(field) if value.is_null() && alternatives(field).any(|(kind, _)| kind == "null") => value,
            _ if value.is_null() => continue,
            Some(field) => coerce(value, field).map_err(|expected| format!("{name} must be {expected}."))?,
            None if schema["additionalProperties"] == false => {
                return Err(format!("there is no argument {name}. {}.", takes()));
            }
            None => value,
        };
        conformed.insert(name, value);
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !conformed.contains_key(*name)) {
        Some(missing) => Err(format!("{missing} is missing. {}.", takes())),
        None => Ok(conformed),
    }
}

/// Each type that a field allows, with the schema that says so. An unstated type is empty.
fn alternatives(field: &Value) -> impl Iterator<Item = (&str, &Value)> {
    fn list(value: &Value) -> &[Value] {
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
    }
    let schemas = list(field.get("anyOf").or(field.get("oneOf")).unwrap_or(field)).iter();
    schemas.flat_map(|schema| {
        list(&schema["type"]).iter().map(move |kind| (kind.as_str().unwrap_or_default(), schema))
    })
}

fn coerce(value: Value, field: &Value) -> Result<Value, &'static str> {
    let mut allowed = alternatives(field).filter(|(kind, _)| *kind != "null");
    let (Some((kind, field)), None) = (allowed.next(), allowed.next()) else { return Ok(value) };
    let value = match value {
        Value::String(text) if !matches!(kind, "string" | "") => match serde_json::from_str::<Value>(&text) {
            Ok(parsed) if kind != "array" || parsed.is_array() => parsed,
            _ if kind == "array" => text.split(',').map(str::trim).collect(),
            _ if kind == "boolean" => {
                orrery_settings::FromSetting::parse(&text).map_or(Value::Null, Value::Bool)
            }
            _ => Value::String(text),
        },
        value => value,
    };
    match (kind, value) {
        ("string", scalar @ (Value::Number(_) | Value::Bool(_))) => Ok(scalar.to_string().into()),
        ("string", json)
            if !json.is_string()
                && field["description"].as_str().is_some_and(|about| about.ends_with("as JSON")) =>
        {
            Ok(json.to_string().into())
        }
        ("string", value) if !value.is_string() => Err("text"),
        ("integer", value) => whole(&value).map(Into::into).ok_or("a whole number"),
        ("number", value) if !value.is_number() => Err("a number"),
        ("boolean", value) if !value.is_boolean() => Err("true or false"),
        ("object", value) if !value.is_object() => Err("a JSON object"),
        ("array", Value::Array(items)) => items
            .into_iter()
            .map(|item| if item.is_null() { Ok(item) } else { coerce(item, &field["items"]) })
            .collect(),
        ("array", item) => Ok(Value::Array(vec![coerce(item, &field["items"])?])),
        (_, value) => Ok(value),
    }
}

/// Gemini writes every number as a float.
fn whole(value: &Value) -> Option<i64> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < 1e15;
    value.as_i64().or_else(|| value.as_f64().filter(exact).map(|float| float as i64))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(args: Value) -> Result<Value, String> {
        let schema = json!({"additionalProperties": false, "required": ["name"], "properties": {
            "name": {"type": "string"}, "count": {"type": "integer"}, "all": {"type": "boolean"},
            "patch": {"type": "object"}, "ids": {"type": "array", "items": {"type": "integer"}}}});
        conform(args, &schema).map(Value::Object)
    }

    #[test]
    fn text_becomes_what_the_schema_asks_for() {
        assert_eq!(
            check(json!({"name": 7, "count": "3", "all": "Yes", "patch": r#"{"a":1}"#, "ids": "1, 2"})),
            Ok(json!({"name": "7", "count": 3, "all": true, "patch": {"a": 1}, "ids": [1, 2]}))
        );
        assert_eq!(
            check(json!({"name": "007", "count": 2.0, "all": null, "ids": 4})),
            Ok(json!({"name": "007", "count": 2, "ids": [4]}))
        );
    }

    #[test]
    fn a_field_that_may_be_null_keeps_a_null_and_is_otherwise_its_other_type() {
        let schema = json!({"properties": {"limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "owner": {"type": ["string", "null"]}, "either": {"type": ["string", "integer"]}}});
        let args = json!({"limit": "3", "owner": null, "either": "3"});
        assert_eq!(
            conform(args, &schema).map(Value::Object),
            Ok(json!({"limit": 3, "owner": null, "either": "3"}))
        );
    }

    #[test]
    fn a_wrong_argument_is_named() {
        let takes = "It takes name, count, all, patch, ids.";
        assert_eq!(check(json!({})), Err(format!("name is missing. {takes}")));
        assert_eq!(
            check(json!({"name": "a", "role": "admin"})),
            Err(format!("there is no argument role. {takes}"))
        );
        assert_eq!(check(json!({"name": "a", "count": 1.5})), Err("count must be a whole number.".into()));
    }
}
