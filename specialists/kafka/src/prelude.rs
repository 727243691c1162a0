//! What every tool's file needs.

pub(crate) use orrery_core::{Object, ToolError, text::count};
pub(crate) use schemars::JsonSchema;
pub(crate) use serde::{Deserialize, Serialize};
pub(crate) use serde_json::{Value, json};

pub(crate) use crate::{
    admin::Result,
    clusters::Kafka,
    names::{GroupId, TopicName},
};
