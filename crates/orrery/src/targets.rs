//! The specialists, on live clusters or on a snapshot's.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::anyhow;
use orrery_core::{ClusterRef, ImpersonationSettings, Specialist, survey::Hole};
use orrery_k8s::K8sSettings;
use orrery_kafka::KafkaSettings;
use orrery_net::oauth::OAuthClient;
use orrery_settings::{SettingError, Source};
use orrery_triage::Snapshot;

#[derive(Default)]
pub(crate) struct Targets {
    k8s: orrery_k8s::Clusters,
    kafka: orrery_kafka::Clusters,
    holes: Vec<Hole>,
}

impl Targets {
    pub(crate) fn live(
        source: &Source,
        usual_kubeconfig: Option<PathBuf>,
        exchange: Option<Arc<OAuthClient>>,
    ) -> Result<Self, SettingError> {
        Ok(Self {
            k8s: orrery_k8s::Clusters::configured(
                &K8sSettings::read(source)?,
                &ImpersonationSettings::read(source)?,
                usual_kubeconfig,
            )?,
            kafka: orrery_kafka::Clusters::configured(&KafkaSettings::read(source)?, exchange)?,
            holes: Vec::new(),
        })
    }

    /// Our own archive, or what kubectl printed.
    pub(crate) fn recorded_at(path: &Path) -> anyhow::Result<Self> {
        let read = || match Snapshot::open(path)? {
            Some(snapshot) => Self::recorded(snapshot),
            None => {
                let mut targets = Self::default();
                targets
                    .k8s
                    .add_recording("snapshot", orrery_k8s::Recording::from_dump(path, Snapshot::MOST_BYTES)?);
                Ok(targets)
            }
        };
        read().map_err(|why| anyhow!("Cannot read the snapshot {}: {why}.", path.display()))
    }

    pub(crate) fn recorded(snapshot: Snapshot) -> Result<Self, String> {
        let mut targets = Self { holes: snapshot.holes, ..Self::default() };
        for part in snapshot.parts {
            match part.system.as_str() {
                "k8s" => {
                    targets.k8s.add_recording(&part.cluster, orrery_k8s::Recording::from_json(&part.data)?)
                }
                "kafka" => targets.kafka.add(
                    ClusterRef::recorded(&part.cluster),
                    orrery_kafka::Recording::from_json(&part.data)?,
                ),
                other => {
                    return Err(format!(
                        "it holds a system, {other}, that this release lacks. Upgrade Orrery"
                    ));
                }
            }
        }
        Ok(targets)
    }

    pub(crate) fn specialists(self) -> Vec<Specialist> {
        let mut specialists = vec![orrery_k8s::specialist(self.k8s), orrery_kafka::specialist(self.kafka)];
        for specialist in &mut specialists {
            specialist.recorded_holes =
                self.holes.iter().filter(|hole| hole.system == specialist.name).cloned().collect();
        }
        specialists
    }
}
