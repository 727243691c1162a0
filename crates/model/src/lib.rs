//! Model providers behind one message type, with retries and a fallback chain.

mod chain;
mod cloud;
mod error;
mod message;
mod model;
mod settings;
mod wire;

pub use self::{
    chain::{Chain, Chunk},
    error::{ErrorKind, ModelError},
    message::{Message, Opaque, Prompt, Reply, ToolCall, ToolResult, ToolSpec, Usage},
    settings::{ModelSettings, Provider},
};
