//! What discovery would have said of the kinds in a dump.

use crate::{names::Resource, triage::KINDS};

pub(super) const SHORT_NAMES: &[(&str, &str)] = &[
    ("pods", "po"),
    ("nodes", "no"),
    ("namespaces", "ns"),
    ("events", "ev"),
    ("services", "svc"),
    ("configmaps", "cm"),
    ("serviceaccounts", "sa"),
    ("deployments", "deploy"),
    ("replicasets", "rs"),
    ("statefulsets", "sts"),
    ("daemonsets", "ds"),
    ("cronjobs", "cj"),
    ("persistentvolumeclaims", "pvc"),
    ("storageclasses", "sc"),
    ("ingresses", "ing"),
    ("networkpolicies", "netpol"),
    ("horizontalpodautoscalers", "hpa"),
    ("poddisruptionbudgets", "pdb"),
    ("resourcequotas", "quota"),
];

pub(super) fn resource(api_version: &str, kind: &str, namespaced: bool) -> Resource {
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    if let Some((known, _)) = KINDS
        .iter()
        .find(|(known, _)| known.kind == kind && (known.group() == group || api_version.is_empty()))
    {
        return (*known).clone();
    }
    let lower = kind.to_lowercase();
    let plural = match lower.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if lower == "endpoints" => lower,
        _ if lower.ends_with(['s', 'x', 'h']) => format!("{lower}es"),
        _ => format!("{lower}s"),
    };
    Resource {
        api_version: api_version.to_owned().into(),
        plural: plural.into(),
        kind: kind.to_owned().into(),
        namespaced,
    }
}
