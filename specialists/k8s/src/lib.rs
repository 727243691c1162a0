//! The Kubernetes specialist.

mod api;
mod changes;
mod clusters;
mod discovery;
mod names;
mod objects;
mod prelude;
mod reads;
mod recording;
mod triage;

use orrery_core::Specialist;

use self::{
    changes::{eviction, nodes as cordons, patch, rollout, scale},
    reads::{
        changes as recent, cluster, config, events, logs, metrics, owners, pods, resources, services,
        workloads,
    },
};
pub use self::{
    clusters::{Clusters, K8sSettings},
    recording::Recording,
};

const BRIEF: &str = "\
Kubernetes: if you do not know the namespace, list with namespace \"all\". Rows with a problem come first. For a \
crashing pod read its logs, for a pending one describe it, and for anything that used to work check \
get_recent_changes. Prefer a rollback to a patch when a rollout broke the workload.";

const KEYWORDS: &str = "kube kubectl container crash crashing crashloop crashloopbackoff oom oomkilled image rollout \
    replica restarted restarting pending evicted secret ingress job cronjob daemonset replicaset volume pvc hpa probe \
    helm cpu memory drain app release deploy";

pub fn specialist(clusters: Clusters) -> Specialist {
    Specialist::new(
        "k8s",
        "Kubernetes",
        "Kubernetes pods, workloads, nodes, services, events, logs and any other kind",
    )
    .brief(BRIEF)
    .keywords(KEYWORDS)
    .through(clusters)
    .probe::<cluster::GetClusterInfo>()
    .read::<cluster::GetNodes>()
    .read::<cluster::ListNamespaces>()
    .read::<pods::ListPods>()
    .read::<pods::DescribePod>()
    .read::<logs::GetPodLogs>()
    .read::<workloads::ListDeployments>()
    .read::<workloads::GetDeploymentStatus>()
    .read::<events::GetEvents>()
    .read::<services::ListServices>()
    .read::<services::DescribeService>()
    .read::<config::ListConfigmaps>()
    .read::<config::GetConfigmap>()
    .read::<metrics::TopNodes>()
    .read::<metrics::TopPods>()
    .read::<resources::DetectOperators>()
    .read::<resources::ListCustomResources>()
    .read::<resources::DescribeCustomResource>()
    .read::<owners::GetOwnerChain>()
    .read::<owners::DescribeWorkload>()
    .read::<events::GetOperatorEvents>()
    .read::<resources::GetResources>()
    .read::<recent::GetRecentChanges>()
    .change::<scale::ScaleDeployment>()
    .change::<cordons::CordonNode>()
    .change::<cordons::UncordonNode>()
    .change::<rollout::RestartDeployment>()
    .change::<rollout::RollbackDeployment>()
    .change::<patch::PatchDeployment>()
    .change::<patch::PatchStatefulset>()
    .change::<eviction::EvictPod>()
    .collector::<triage::Triage>()
    .build()
}
