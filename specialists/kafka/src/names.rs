//! Names that are checked before the gate decides on them.

use orrery_core::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! name {
    ($type:ident, $kind:literal, $is_valid:expr, $expected:literal) => {
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub(crate) struct $type(String);

        impl $type {
            pub(crate) fn object(&self) -> Object {
                Object::named($kind, &self.0)
            }
        }

        impl TryFrom<String> for $type {
            type Error = &'static str;

            fn try_from(name: String) -> Result<Self, Self::Error> {
                if !name.is_empty() && name.len() < 250 && name.chars().all($is_valid) {
                    Ok(Self(name))
                } else {
                    Err($expected)
                }
            }
        }

        impl std::ops::Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name!(
    TopicName,
    "Topic",
    |letter| letter.is_ascii_alphanumeric() || "._-".contains(letter),
    "expected one topic's exact name: up to 249 letters, digits, dots, underscores and hyphens"
);
name!(GroupId, "ConsumerGroup", |letter| !letter.is_control(), "expected one consumer group's exact id");
