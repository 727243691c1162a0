//! Eviction, which unlike deletion respects disruption budgets.

use orrery_core::{ApplyPermit, Change, Effect, Guard, Plans, Proposal, text::some_of};

use crate::{
    api::Mode,
    names::{PODS, Url},
    objects::{controller, each, pod::Pod, text},
    prelude::*,
};

/// Stops one pod gracefully, if its disruption budget allows. Its controller replaces it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct EvictPod {
    pod_name: Name,
    #[serde(default)]
    namespace: Namespace,
}

impl EvictPod {
    fn url(&self) -> Url {
        PODS.one(&self.namespace, &self.pod_name)
    }

    async fn evict(&self, api: &Api, uid: &str, mode: Mode<'_>) -> Result<Value> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": self.pod_name, "namespace": self.namespace},
            "deleteOptions": {"preconditions": {"uid": uid}, "dryRun": matches!(mode, Mode::DryRun).then_some(["All"])},
        });
        api.post(self.url().then("eviction"), &eviction, mode).await
    }
}

impl Change<Api> for EvictPod {
    const NAME: &str = "evict_pod";
    const GUARD: Guard = Guard::Destructive;
    const REASON: &str = "stops a pod";

    /// The pod's uid, since a StatefulSet gives its replacement the same name.
    type Plan = String;

    fn object(&self) -> Object {
        self.namespace.object("Pod", &self.pod_name)
    }

    async fn preview(&self, api: &Api) -> Result<Proposal<String>> {
        let pod: Value = api.get(&self.url()).await?;
        if pod["metadata"].get("deletionTimestamp").is_some() {
            return Err(ToolError::Invalid(format!(
                "Nothing to do: {} is already terminating.",
                self.object()
            )));
        }
        let uid = text(&pod["metadata"]["uid"]);
        self.evict(api, uid, Mode::DryRun).await?;

        let replacement = controller(&pod).map_or_else(
            || "No controller owns it, so nothing will replace it.".into(),
            |owner| format!("{} {} should replace it.", text(&owner["kind"]), text(&owner["name"])),
        );
        let scratch = some_of(
            each(&pod["spec"]["volumes"])
                .filter(|one| one.get("emptyDir").is_some())
                .map(|one| text(&one["name"])),
        );
        let loss =
            (!scratch.is_empty()).then(|| format!("The data in its emptyDir volumes is lost: {scratch}."));
        let before = json!({"pod": self.pod_name, "status": Pod::from_json(&pod).status(), "node": pod["spec"]["nodeName"]});
        Ok(Proposal::new(format!("Evict {}", self.object()), uid, uid.to_owned())
            .diff(&before, &Value::Null)
            .impact([replacement].into_iter().chain(loss)))
    }

    async fn apply(&self, api: &Api, permit: &ApplyPermit, plans: Plans<String>) -> Result<String> {
        self.evict(api, &plans.approved, Mode::Apply(permit)).await?;
        Ok(format!("Kubernetes is evicting {}.", self.object()))
    }

    async fn observe(&self, api: &Api, uid: String) -> Result<Effect> {
        Ok(match api.find::<Value>(&self.url()).await? {
            Some(pod) if pod["metadata"]["uid"] == uid => {
                Effect::Underway("the pod is still terminating".into())
            }
            _ => Effect::Holds("the pod is gone".into()),
        })
    }
}
