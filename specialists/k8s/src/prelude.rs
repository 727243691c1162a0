//! What every tool's file needs.

pub(crate) use orrery_core::{Object, Read, ToolError};
pub(crate) use schemars::JsonSchema;
pub(crate) use serde::{Deserialize, Serialize};
pub(crate) use serde_json::{Value, json};

pub(crate) use crate::{
    api::{Api, Result},
    names::{Name, Namespace},
};
