//! Triage of a large cluster, from a dump that repeats one recorded Deployment with its Service and ten pods.

use std::time::Instant;

use orrery_testkit::Orrery;
use serde_json::Value;

use crate::measure::{median_ms, memory_mib, report};

pub(crate) fn dump(pods: usize) -> String {
    let archive = include_bytes!("../../demo/fixed.json.gz");
    let archive: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&archive[..])).unwrap();
    let object = |kind: &str| {
        let kinds = archive["parts"][0]["data"]["kinds"].as_array().unwrap();
        let in_shop = kinds.iter().find(|one| one["resource"]["kind"] == kind).unwrap()["objects"]["shop"]
            .as_object()
            .unwrap();
        in_shop
            .iter()
            .find(|(name, _)| name.starts_with("checkout"))
            .map(|(name, object)| (name.clone(), object.to_string()))
            .unwrap()
    };
    let (owners, (pod_name, pod)) =
        (["Deployment", "ReplicaSet", "Service"].map(|kind| object(kind).1).join(","), object("Pod"));
    let replicas: Vec<_> =
        (0..10).map(|replica| pod.replace(&pod_name, &format!("{pod_name}{replica}"))).collect();
    let workload = format!("{owners},{}", replicas.join(","));
    let all = (0..pods / 10).map(|n| {
        workload.replace("checkout", &format!("app{n}")).replace("\"shop\"", &format!("\"team{}\"", n / 25))
    });
    format!(r#"{{"kind":"List","items":[{}]}}"#, all.collect::<Vec<_>>().join(","))
}

pub(crate) async fn run() {
    for pods in [5000, 50_000] {
        let (orrery, dump) = (Orrery::default().with_tokens(), dump(pods));
        std::fs::write(orrery.home().join("dump.json"), &dump).unwrap();
        report(&format!("dump of {pods} pods"), dump.len() as f64 / 1e6, "MB", None);

        // The token is minted where that does not mean reading the dump.
        let (admin, started) = (orrery.serve().await.user("admin").await, Instant::now());
        let server = orrery.with("ORRERY_SNAPSHOT", "dump.json").serve().await;
        report("  reading it", started.elapsed().as_secs_f64() * 1000.0, "ms", None);
        let admin = server.anonymous.holding(&admin);
        let triage = async || {
            assert_eq!(admin.post("/triage", Value::Null).await.1["findings"], Value::Array(Vec::new()))
        };
        report("  triage of it", median_ms(3, triage).await, "ms", None);
        report("  peak memory", memory_mib(server.pid(), "VmHWM:"), "MiB", None);
    }
}
