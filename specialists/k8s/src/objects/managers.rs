//! Who else writes an object, and so would revert a change to it.

use serde_json::Value;

use super::{controller, text};

/// A sentence for each, with where to make a lasting change.
pub(crate) fn of(object: &Value) -> Vec<String> {
    let label = |key: &str| object["metadata"]["labels"][key].as_str();
    let annotation = |key: &str| object["metadata"]["annotations"][key].as_str();
    let argo = annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    let flux_release = label("helm.toolkit.fluxcd.io/name");
    let managers = [
        argo.or(label("argocd.argoproj.io/instance")).map(|app| {
            format!(
                "Argo CD will revert this at its next sync. Change the source of Application {app} instead."
            )
        }),
        label("kustomize.toolkit.fluxcd.io/name").map(|name| {
            format!(
                "Flux will revert this when it reconciles. Change the source of Kustomization {name} instead."
            )
        }),
        flux_release.map(|name| {
            format!("Flux may revert this when it reconciles. Change HelmRelease {name} instead.")
        }),
        (annotation("meta.helm.sh/release-name").filter(|_| flux_release.is_none())).map(|release| {
            format!("The next helm upgrade may revert this. Change the values of release {release} too.")
        }),
        controller(object).map(|owner| {
            let (kind, name) = (text(&owner["kind"]), text(&owner["name"]));
            format!("The operator of {kind} {name} will revert this. Change that {kind} instead.")
        }),
    ];
    managers.into_iter().flatten().collect()
}
