//! Containers that cannot start, keep dying or never get ready.

use orrery_core::{digest, layout::cell};

use super::{pods::Patient, prelude::*};
use crate::objects::pod::{Container, Detail};

/// A kill for memory counts for this long, even if the container is running again.
const RECENT_SECONDS: i64 = 3600;
/// What a container is given to get ready, beyond its probe's own delay. More while older pods still serve.
const WARM_UP_SECONDS: i64 = 30;
const ROLLING_WARM_UP_SECONDS: i64 = 300;
/// One that has not opened its port yet, and logs no error, is most likely still starting.
const LISTENING_SECONDS: i64 = 120;
const SHORT_RUN_SECONDS: i64 = 300;
/// More than a Job is allowed by default.
const PERSISTENT_RESTARTS: i64 = 7;
const INIT_SECONDS: i64 = 120;

/// How the container last died, if it is in a loop of dying.
fn crash<'a>(state: &State, pod: &Pod, container: &'a Container) -> Option<&'a Detail> {
    let last = container.last_state.terminated.as_ref();
    if let Some(ended) = &container.state.terminated {
        // A service that keeps exiting cleanly is down too.
        let restarts =
            container.restart_count > 1 && pod.status.phase == "Running" && !pod.is_init(container);
        return (ended.exit_code != 0 || restarts).then_some(ended);
    }
    let Some(running) = &container.state.running else { return last };
    // It has recovered once it has run for much longer than it used to last.
    let patience =
        if container.restart_count < PERSISTENT_RESTARTS { SHORT_RUN_SECONDS } else { RECENT_SECONDS };
    let has_recovered = state.since(running.started_at) > (2 * last?.seconds() + 5).min(patience);
    let is_rare = state.since(pod.metadata.creation_timestamp) / container.restart_count.max(1)
        > 6 * RECENT_SECONDS
        && last?.seconds() > SHORT_RUN_SECONDS;
    last.filter(|_| container.restart_count > 1 && !has_recovered && !is_rare)
}

/// Whether it dies too quickly to be of use in between.
pub(super) fn is_crashing(state: &State, pod: &Pod) -> bool {
    pod.containers()
        .filter_map(|container| crash(state, pod, container))
        .any(|end| end.seconds() < SHORT_RUN_SECONDS)
}

/// The container whose log would say why, and whether that is its previous run's.
pub(super) fn witness<'a>(patient: &Patient<'a>) -> Option<(&'a Container, bool)> {
    let Patient { state, pod, .. } = *patient;
    let crashed = pod.containers().find(|container| crash(state, pod, container).is_some());
    let unready = || pod.containers().find(|container| container.state.running.is_some() && !container.ready);
    crashed
        .map(|container| (container, container.state.terminated.is_none()))
        .or_else(|| Some((unready()?, false)))
}

/// The line of the pod's log that best says what went wrong: the gravest of the last few.
pub(super) fn last_words<'a>(patient: &Patient<'a>) -> Option<&'a str> {
    let lines: Vec<_> =
        patient.state.log_of(patient.pod)?.lines().filter(|line| !line.trim().is_empty()).collect();
    // A traceback's first line only announces it.
    let telling =
        lines.iter().filter(|line| !line.starts_with("Traceback") && !line.starts_with([' ', '\t']));
    telling.max_by_key(|line| digest::severity(line)).or(lines.last()).map(|line| line.trim())
}

/// A log line from its first word, for a title. The evidence keeps the whole line.
pub(super) fn without_time(line: &str) -> &str {
    let is_time = |word: &&str| {
        word.len() > 7 && word.trim_start_matches('[').starts_with(|first: char| first.is_ascii_digit())
    };
    line[line
        .split_inclusive(' ')
        .take(2)
        .take_while(is_time)
        .filter(|word| word.ends_with(' '))
        .map(str::len)
        .sum()..]
        .trim_start()
}

pub(super) fn with_log(patient: &Patient<'_>, mut fault: Observation) -> Observation {
    let source = format!("logs of {}/{}", patient.namespace(), patient.pod.metadata.name);
    let ending = patient
        .state
        .log_of(patient.pod)
        .into_iter()
        .flat_map(|log| log.lines().rev().filter(|line| !line.trim().is_empty()).take(2));
    fault.evidence.extend(
        last_words(patient).into_iter().chain(ending).map(|line| Evidence::new(&source, line.trim())),
    );
    fault
}

pub(super) fn failing(patient: &Patient<'_>) -> Option<Observation> {
    let diagnose = |container: &Container| {
        let spec = settings::containers(&patient.pod.spec)
            .find(|spec| spec["name"] == container.name)
            .unwrap_or(&Value::Null);
        let sick = Sick { patient: *patient, container, spec };
        sick.cannot_start().or_else(|| sick.dying()).or_else(|| sick.unready())
    };
    patient.pod.containers().find_map(diagnose).or_else(|| stuck_creating(patient))
}

pub(super) fn refused_by_rbac(patient: &Patient<'_>) -> Option<Observation> {
    let identity = format!("system:serviceaccount:{}:", patient.namespace());
    // A pod that is ready and has gone on to say other things has got past its refusals.
    let recent = patient
        .state
        .log_of(patient.pod)?
        .lines()
        .rev()
        .take(if patient.pod.is_ready() && !is_crashing(patient.state, patient.pod) { 1 } else { 10 });
    let line = recent
        .map(|line| line.replace('\\', ""))
        .find(|line| line.contains(&identity) && line.contains(" cannot "))?;
    let (account, denied) = (between(&line, &identity, "\"")?, between(&line, " cannot ", " in API group")?);
    let title = format!(
        "ServiceAccount {account} may not {}, which {} needs",
        denied.replace("resource ", "").replace('"', ""),
        patient.name()
    );
    let cause = Object::named("ServiceAccount", account).within(patient.namespace());
    Some(
        patient
            .blame("k8s.rbac_denied", cause, title)
            .with(format!("logs of {}/{}", patient.namespace(), patient.pod.metadata.name), &line),
    )
}

fn stuck_creating(patient: &Patient<'_>) -> Option<Observation> {
    let has_waited = patient.pod.status.phase == "Pending"
        && patient.state.since(patient.pod.metadata.creation_timestamp) > 20;
    let has_begun = patient
        .pod
        .containers()
        .any(|container| container.state.running.is_some() || container.state.terminated.is_some());
    let event = ["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"]
        .iter()
        .find_map(|reason| patient.warning(reason, ""));
    let event = event.filter(|_| has_waited && !has_begun)?;
    Some(
        patient
            .fault("k8s.cannot_start", format!("{} cannot start: {}", patient.name(), event.message))
            .with(patient.object(), &event.message),
    )
}

struct Sick<'a> {
    patient: Patient<'a>,
    container: &'a Container,
    spec: &'a Value,
}

impl Sick<'_> {
    /// The workload, and the container too where that is not obvious.
    fn who(&self) -> String {
        let (pod, workload) = (self.patient.pod, self.patient.name());
        match pod.containers().count() {
            _ if pod.is_init(self.container) => {
                format!("{workload}'s init container {}", self.container.name)
            }
            1 => workload.into(),
            _ => format!("{workload}'s container {}", self.container.name),
        }
    }

    fn cannot_start(&self) -> Option<Observation> {
        let waiting = self.container.failure().filter(|failure| {
            failure.reason != "CrashLoopBackOff" && self.container.state.terminated.is_none()
        })?;
        let fault = if waiting.reason.contains("Image") {
            let fault = self.patient.fault(
                "k8s.image_pull",
                format!("{} cannot pull image {}", self.who(), text(&self.spec["image"])),
            );
            let absent = each(&self.patient.pod.spec["imagePullSecrets"]).map(|secret| text(&secret["name"]));
            let absent = some_of(
                absent.filter(|name| self.patient.state.lacks("Secret", self.patient.namespace(), name)),
            );
            if absent.is_empty() {
                fault
            } else {
                fault.with(self.patient.object(), format!("its pull secret {absent} does not exist"))
            }
        } else {
            self.patient
                .fault("k8s.cannot_start", format!("{} cannot start: {}", self.who(), waiting.message))
        };
        Some(fault.with(self.patient.object(), explained(&waiting.reason, &waiting.message)))
    }

    fn dying(&self) -> Option<Observation> {
        let Patient { state, pod, .. } = self.patient;
        // A Job's own check speaks once it has run out of retries.
        if self.patient.is_batch() && self.container.restart_count < PERSISTENT_RESTARTS {
            return None;
        }
        let ends = [&self.container.state.terminated, &self.container.last_state.terminated];
        let starved = ends
            .into_iter()
            .flatten()
            .find(|end| end.reason == "OOMKilled" && state.since(end.finished_at) < RECENT_SECONDS);
        let end = starved.or_else(|| crash(state, pod, self.container))?;
        let history = format!("{}, after {}", end.exit(), count(self.container.restart_count, "restart"));
        if end.reason == "OOMKilled" {
            let limit = self.spec["resources"]["limits"]["memory"]
                .as_str()
                .map_or("with no limit of its own".into(), |limit| format!("at its limit of {limit}"));
            return Some(
                self.patient
                    .fault("k8s.out_of_memory", format!("{} ran out of memory {limit}", self.who()))
                    .with(self.patient.object(), history),
            );
        }
        let was_stopped = matches!(end.exit_code, 0 | 2 | 137 | 143);
        let probes =
            [("livenessProbe", "Liveness"), ("startupProbe", "Startup")].into_iter().filter(|_| was_stopped);
        let by_probe = probes.into_iter().find_map(|(probe, word)| {
            let is_to_blame =
                self.patient.warning("Unhealthy", word).is_some() || self.is_on_a_wrong_port(probe);
            (is_to_blame && self.spec.get(probe).is_some()).then(|| self.failed_probe(probe, word))
        });
        let fault = refused_by_rbac(&self.patient).or(by_probe).unwrap_or_else(|| {
            let why = last_words(&self.patient).map_or_else(|| end.exit(), |line| without_time(line).into());
            let check = if pod.is_init(self.container) { "k8s.init_failed" } else { "k8s.crash_loop" };
            let verb = if pod.status.phase == "Failed" { "failed" } else { "keeps crashing" };
            self.patient.fault(check, format!("{} {verb}: {why}", self.who()))
        });
        Some(with_log(&self.patient, fault).with(self.patient.object(), history))
    }

    fn unready(&self) -> Option<Observation> {
        let Patient { state, pod, owner } = self.patient;
        let running_for =
            state.since(self.container.state.running.as_ref().filter(|_| !self.container.ready)?.started_at);
        let probe = self.spec.get("readinessProbe");
        if pod.is_init(self.container) && probe.is_none() {
            // One that merely takes long says nothing; one that waits for something says so.
            let waits = last_words(&self.patient).filter(|line| super::upstreams::sounds_disconnected(line));
            let title = format!("{} has waited for {}: {}", self.who(), span(running_for), waits?);
            let fault = with_log(&self.patient, self.patient.fault("k8s.init_failed", title));
            let fault = super::upstreams::follow(&self.patient, fault);
            return (running_for > INIT_SECONDS || !fault.leads.is_empty() || fault.cause.object != *owner)
                .then_some(fault);
        }
        if self.container.started == Some(false)
            && running_for > WARM_UP_SECONDS
            && self.is_on_a_wrong_port("startupProbe")
        {
            return Some(self.failed_probe("startupProbe", "Startup"));
        }
        let probe = probe.filter(|_| self.container.started != Some(false))?;
        let failure = self.patient.warning("Unhealthy", "Readiness");
        let is_misaimed = failure.is_some_and(|event| event.message.contains("statuscode: 4"))
            || self.is_on_a_wrong_port("readinessProbe");
        let was_ready = pod.failing_since().is_some_and(|since| state.since(Some(since)) + 2 < running_for);
        let complains =
            last_words(&self.patient).is_some_and(|line| digest::severity(line) >= digest::Severity::Error);
        let is_starting = !complains && failure.is_some_and(|event| event.message.contains("refused"));
        let warm_up = match state.pods_of(owner).any(Pod::is_ready) {
            _ if is_misaimed || was_ready => 0,
            true => ROLLING_WARM_UP_SECONDS,
            false if is_starting => LISTENING_SECONDS,
            false => WARM_UP_SECONDS,
        };
        if running_for
            < number(&probe["initialDelaySeconds"])
                + warm_up
                + i64::from(failure.is_none()) * probe["periodSeconds"].as_i64().unwrap_or(10)
        {
            return None;
        }
        Some(with_log(
            &self.patient,
            refused_by_rbac(&self.patient)
                .unwrap_or_else(|| self.failed_probe("readinessProbe", "Readiness")),
        ))
    }

    fn handler(&self, probe: &str) -> Option<(&'static str, &Value)> {
        ["httpGet", "tcpSocket", "grpc", "exec"]
            .into_iter()
            .find_map(|kind| Some((kind, self.spec[probe].get(kind)?)))
    }

    fn ports(&self) -> Vec<&Value> {
        each(&self.spec["ports"]).map(|port| &port["containerPort"]).collect()
    }

    /// Whether a probe calls a port that nothing in the container's spec speaks of.
    fn is_on_a_wrong_port(&self, probe: &str) -> bool {
        let Some(port) = self.handler(probe).and_then(|(_, handler)| handler.get("port")) else {
            return false;
        };
        let is_declared = each(&self.spec["ports"])
            .any(|declared| declared["containerPort"] == *port || declared["name"] == *port);
        let told = settings::of(self.patient.state, self.patient.namespace(), &self.patient.pod.spec);
        let has_answered = self.patient.warning("Unhealthy", "statuscode").is_some();
        !is_declared
            && !has_answered
            && (port.is_string() || !self.ports().is_empty())
            && !told.iter().flat_map(|line| settings::words(line)).any(|word| word == cell(port))
    }

    fn failed_probe(&self, probe: &str, word: &str) -> Observation {
        let (kind, handler) = self.handler(probe).unwrap_or(("", &Value::Null));
        let (lower, port) = (word.to_lowercase(), cell(&handler["port"]));
        let fault = if self.is_on_a_wrong_port(probe) {
            let ports = self.ports();
            let title = format!(
                "{}'s {lower} probe calls port {port}, and the container's port is {}",
                self.who(),
                cell(&json!(ports))
            );
            let container = json!({"name": self.container.name, probe: {kind: {"port": ports.first()}}});
            let patch = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
            // Only where the mend is certain: one port to move to, and no other probe astray.
            let astray = ["livenessProbe", "readinessProbe", "startupProbe"]
                .iter()
                .filter(|other| self.is_on_a_wrong_port(other))
                .count();
            let is_certain = ports.len() == 1
                && astray == 1
                && self.patient.owner.kind.as_str() == "Deployment"
                && !self.patient.pod.is_init(self.container);
            let args =
                json!({"name": self.patient.name(), "namespace": self.patient.namespace(), "patch": patch});
            Observation {
                fix: fix("patch_deployment", args).filter(|_| is_certain),
                ..self.patient.fault("k8s.wrong_probe_port", title)
            }
        } else {
            let aim = match kind {
                "httpGet" => format!("GET {} on port {port}", text(&handler["path"])),
                "exec" => each(&handler["command"]).map(text).collect::<Vec<_>>().join(" "),
                _ => format!("port {port}"),
            };
            self.patient.fault("k8s.probe_failing", format!("{} fails its {lower} probe, {aim}", self.who()))
        };
        self.patient
            .warning("Unhealthy", word)
            .into_iter()
            .fold(fault, |fault, event| fault.with(self.patient.object(), &event.message))
    }
}
