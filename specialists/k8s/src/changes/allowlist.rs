//! What a patch may touch. It is checked on the dry run's result, so no way of spelling a patch gets round it.

use orrery_core::{diff, text::some_of};
use serde_json::{Map, Value, json};

use crate::{objects::each, prelude::*};

const OF_SPEC: &[&str] = &[
    "replicas",
    "paused",
    "strategy",
    "updateStrategy",
    "minReadySeconds",
    "progressDeadlineSeconds",
    "revisionHistoryLimit",
];
const OF_CONTAINER: &[&str] = &["image", "imagePullPolicy", "resources"];
const PROBES: &[&str] = &["livenessProbe", "readinessProbe", "startupProbe"];

pub(super) fn check(before: &Value, after: &Value) -> Result<()> {
    let (before, after) = (protected(before), protected(after));
    if before == after {
        return Ok(());
    }
    let touched = some_of(diff::between(&before, &after).into_iter().map(|change| change.path));
    Err(ToolError::Invalid(format!(
        "This patch changes {}. A patch may change only labels, annotations, replicas, pause and rollout settings, and \
         an existing container's image, pull policy, resources, probes (not exec or host) and literal env values.",
        if touched.is_empty() { "a protected field" } else { &touched }
    )))
}

/// The object without everything that may change.
fn protected(object: &Value) -> Value {
    let mut object = object.clone();
    remove(&mut object["metadata"], &["labels", "annotations"]);
    remove(&mut object["spec"], OF_SPEC);

    let template = &mut object["spec"]["template"];
    // These annotations switch AppArmor and seccomp off.
    let annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
    let confining =
        annotations.filter(|(key, _)| key.contains(".security.") && key.contains(".kubernetes.io/"));
    template["metadata"]["annotations"] =
        confining.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_, _>>().into();
    remove(&mut template["metadata"], &["labels"]);

    for list in ["containers", "initContainers"] {
        template["spec"][list].as_array_mut().into_iter().flatten().for_each(protect_container);
    }
    object
}

fn protect_container(container: &mut Value) {
    remove(container, OF_CONTAINER);
    let mut references: Vec<_> =
        each(&container["env"]).filter(|variable| variable.get("valueFrom").is_some()).cloned().collect();
    references.sort_by_key(|variable| variable["name"].to_string());
    container["env"] = references.into();
    for name in PROBES {
        // A probe with a host makes the node itself call that address.
        let probe = &container[name];
        container[name] = json!({"exec": probe["exec"], "host": probe["httpGet"].get("host").or(probe["tcpSocket"].get("host"))});
    }
}

fn remove(object: &mut Value, keys: &[&str]) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether setting `field` at `pointer` is allowed.
    fn allows(pointer: &str, field: &str, value: Value) -> bool {
        let container = json!({"name": "app", "image": "a:1", "env": [{"name": "A", "value": "1"}]});
        let before = json!({"metadata": {"name": "web"}, "spec": {"template": {"metadata": {}, "spec": {"containers": [container]}}}});
        let mut after = before.clone();
        after.pointer_mut(pointer).unwrap()[field] = value;
        check(&before, &after).is_ok()
    }

    const POD: &str = "/spec/template/spec";
    const CONTAINER: &str = "/spec/template/spec/containers/0";

    #[test]
    fn routine_fixes_are_allowed() {
        assert!(allows("/metadata", "labels", json!({"a": "b"})));
        assert!(allows("/spec", "paused", json!(true)));
        assert!(allows("/spec/template/metadata", "annotations", json!({"a": "b"})));
        assert!(allows(CONTAINER, "image", json!("a:2")));
        assert!(allows(CONTAINER, "env", json!([{"name": "B", "value": "2"}])));
        assert!(allows(CONTAINER, "readinessProbe", json!({"httpGet": {"port": 80}})));
    }

    #[test]
    fn anything_that_grants_power_is_not() {
        let unconfined = json!({"container.apparmor.security.beta.kubernetes.io/app": "unconfined"});
        for (pointer, field, value) in [
            ("/metadata", "finalizers", json!(["x"])),
            ("/spec/template/metadata", "annotations", unconfined),
            (POD, "hostNetwork", json!(true)),
            (POD, "serviceAccountName", json!("admin")),
            (POD, "volumes", json!([{"name": "v", "emptyDir": {}}])),
            (POD, "initContainers", json!([{"name": "new", "image": "a:1"}])),
            (CONTAINER, "command", json!(["sh"])),
            (CONTAINER, "securityContext", json!({})),
            (
                CONTAINER,
                "env",
                json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]),
            ),
            (CONTAINER, "livenessProbe", json!({"exec": {"command": ["sh"]}})),
            (CONTAINER, "livenessProbe", json!({"httpGet": {"host": "example.invalid", "port": 80}})),
        ] {
            assert!(!allows(pointer, field, value), "{field}");
        }
    }
}
