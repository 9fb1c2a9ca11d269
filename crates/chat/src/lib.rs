//! Messages and tool calls as plain data, for those who send them and those who judge them.
//!
//! Nothing here knows of an API, a guard or a case.

mod message;
mod tool_call;

pub use message::{Attachment, Message, Part, Role};
pub use tool_call::{ToolCall, ToolResult};
