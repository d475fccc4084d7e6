//! JSON Schemas for editors, made from the same shapes that the loader checks.

use serde_json::json;

use super::{case, driver};
use crate::data::Shape;
use crate::steps;

/// The schema of a test case. Only the id, title and procedure are required, since `suite.yaml` may
/// hold the rest.
pub fn case() -> serde_json::Value {
    let mut schema = document("wireproof test case", case::SHAPE);
    schema["required"] = json!(["test-id", "title", "procedure"]);
    let operation = |kind: &&steps::Kind| {
        let mut schema = kind.shape.schema();
        schema["description"] = kind.about.into();
        (kind.key, schema)
    };
    schema["$defs"] = json!({ "operation": { "anyOf": [
        {
            "type": "object",
            "properties": steps::KINDS.iter().map(operation).collect::<serde_json::Value>(),
            "additionalProperties": false,
            "minProperties": 1,
            "maxProperties": 1,
        },
        { "enum": steps::KINDS.iter().map(|kind| kind.key).collect::<Vec<_>>() },
    ]}});
    schema
}

pub fn suite() -> serde_json::Value {
    document("wireproof suite.yaml", case::SUITE)
}

pub fn driver() -> serde_json::Value {
    document("wireproof driver", driver::SHAPE)
}

pub fn testbed() -> serde_json::Value {
    document("wireproof testbed", crate::testbed::SHAPE)
}

fn document(title: &str, shape: Shape) -> serde_json::Value {
    let mut schema = shape.schema();
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = title.into();
    schema
}
