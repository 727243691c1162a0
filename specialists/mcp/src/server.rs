//! A server as a specialist. It is started on first use, and its tools are compared before any is called.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use orrery_core::{
    ClusterRef, Provenance, ReadPermit, Remote, RemotePermit, RemoteSpec, Specialist, Tool, ToolError,
    fingerprint,
    supply::{Offer, Registry, Review, Standing, Supplier, Trust},
    text,
};
use serde_json::Value;

use crate::{
    definition::{self, public_name},
    labels::Labels,
    link::{Failed, Link},
    plugin::Plugin,
    transport::Transport,
};

const CHANGED: &str = "Its server now describes it differently, so it is withheld until an admin accepts that. \
    `orrery catalog show` has the change.";
const NOT_OFFERED: &str = "Its server does not offer it. `orrery inspect` lists what it does.";
const NEVER_LISTED: &str = "Its server has not answered yet. `orrery doctor` says why.";

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) place: String,
    pub(crate) kind: Kind,
    pub(crate) trust: Trust,
    pub(crate) patience: Patience,
    pub(crate) state: State,
}

pub(crate) enum Kind {
    /// `transport` fails with what must be set first.
    Configured {
        profile: Profile,
        allowlist: Vec<String>,
        transport: Result<Transport, String>,
    },
    Plugin(Plugin),
}

#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub(crate) description: String,
    pub(crate) instruction: String,
    pub(crate) labels: Labels,
}

#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// To start or connect, and to list.
    pub(crate) listing: Duration,
    pub(crate) call: Duration,
    /// How long a listing is believed.
    pub(crate) cache: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        let [listing, call, cache] = [10, 60, 300].map(Duration::from_secs);
        Self { listing, call, cache }
    }
}

#[derive(Default)]
pub(crate) struct State {
    session: Mutex<Option<Session>>,
    /// Held while listing, so that callers share one child. It keeps the last failure, to log each once.
    listing: tokio::sync::Mutex<Option<String>>,
}

#[derive(Clone)]
struct Session {
    link: Arc<Link>,
    offer: Arc<Offer>,
    listed: Instant,
}

impl Server {
    fn session(&self) -> MutexGuard<'_, Option<Session>> {
        self.state.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The session, if its listing was begun after `since` and nothing has put that in doubt.
    fn current(&self, since: Option<Instant>) -> Option<Session> {
        let is_recent =
            |listed: Instant| since.map_or(listed.elapsed() < self.patience.cache, |since| listed >= since);
        self.session().clone().filter(|session| is_recent(session.listed) && !session.link.is_in_doubt())
    }

    /// A working session, whose listing is from now on if `afresh`.
    async fn ready(&self, afresh: bool, registry: &dyn Registry) -> Result<Session, ToolError> {
        let asked = Instant::now();
        if let Some(session) = self.current(afresh.then_some(asked)) {
            return Ok(session);
        }
        let unusable = |why: &str| ToolError::Unavailable(format!("{} cannot be used: {why}.", self.name));
        // Those who queue behind a server that hangs must not each wait for it in turn.
        let waited = tokio::time::timeout(self.patience.listing * 2, self.state.listing.lock()).await;
        let mut last_failure = waited.map_err(|_| unusable(&self.too_slow()))?;
        if let Some(session) = self.current(afresh.then_some(asked)) {
            return Ok(session);
        }
        let session = self.relist(registry).await;
        *self.session() = session.clone().ok();
        let failure = session.as_ref().err().cloned();
        if failure.is_some() && failure != *last_failure {
            tracing::info!(specialist = self.name, why = failure, "a server cannot be used");
        }
        *last_failure = failure;
        drop(last_failure);
        let session = session.map_err(|why| unusable(&why))?;
        registry.saw(&self.name, &session.offer).await;
        Ok(session)
    }

    /// Lists in the old session, or else in a new one.
    async fn relist(&self, registry: &dyn Registry) -> Result<Session, String> {
        let (old, listed) = (self.session().clone(), Instant::now());
        let review = registry.saw(&self.name, &Offer::new()).await;
        let session =
            |link, definitions| Session { link, offer: Arc::new(self.offer(definitions, &review)), listed };
        if let Some(Session { link, .. }) = old
            && let Ok(definitions) = self.in_time(link.list()).await
        {
            return Ok(session(link, definitions));
        }
        let transport = match &self.kind {
            Kind::Configured { transport, .. } => transport.clone()?,
            Kind::Plugin(plugin) => {
                plugin.transport(&self.name, self.in_time(plugin.describe()).await?, registry).await?
            }
        };
        self.in_time(async {
            let link = Arc::new(Link::open(&transport).await?);
            Ok(session(link.clone(), link.list().await?))
        })
        .await
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        tokio::time::timeout(self.patience.listing, work).await.unwrap_or_else(|_| Err(self.too_slow()))
    }

    fn too_slow(&self) -> String {
        format!("it did not answer within {}", text::count(self.patience.listing.as_secs(), "second"))
    }

    /// The tools that may exist here. A name that two of them would share is given to neither.
    fn offer(&self, definitions: Vec<Value>, review: &Review) -> Offer {
        let (expected, allowlist): (Vec<_>, _) = match &self.kind {
            Kind::Configured { allowlist, .. } => {
                (allowlist.iter().map(|tool| public_name(&self.name, tool)).collect(), Some(allowlist))
            }
            Kind::Plugin(_) => {
                (review.names().filter(|name| !name.contains('.')).map(Into::into).collect(), None)
            }
        };
        let is_allowed =
            |tool: &Value| allowlist.is_none_or(|names| names.iter().any(|name| tool["name"] == *name));
        let mut offer = Offer::new();
        for definition in definitions.into_iter().filter(is_allowed).take(Specialist::MOST_TOOLS) {
            let name = public_name(&self.name, definition["name"].as_str().unwrap_or_default());
            offer.entry(name).and_modify(|twice| *twice = Value::Null).or_insert(definition);
        }
        expected.into_iter().for_each(|name| _ = offer.entry(name).or_default());
        offer
    }
}

#[async_trait]
impl Supplier for Server {
    fn name(&self) -> &str {
        &self.name
    }

    fn trust(&self) -> &Trust {
        &self.trust
    }

    fn specialist(self: Arc<Self>, review: &Review, registry: &Arc<dyn Registry>) -> Specialist {
        let (source, profile, names, address, hold): (_, _, Vec<_>, _, _) = match &self.kind {
            Kind::Configured { profile, allowlist, transport } => {
                let names = allowlist.iter().map(|tool| public_name(&self.name, tool)).collect();
                let address = transport.as_ref().map(Transport::address).unwrap_or_default();
                (Provenance::Mcp, profile.clone(), names, address, None)
            }
            Kind::Plugin(plugin) => {
                let names = review.names().filter(|name| !name.contains('.')).map(Into::into).collect();
                let (profile, hold) = plugin.profile(&self.name, review);
                (Provenance::Plugin, profile, names, self.place.clone(), hold)
            }
        };
        let mut specialist =
            Specialist::new(&self.name, &self.name, &profile.description).brief(&profile.instruction);
        (specialist.source, specialist.place) = (source, Some(self.place.clone()));
        specialist.is_unlisted = source == Provenance::Plugin && (names.is_empty() || hold.is_some());
        if let Kind::Configured { transport: Err(setup), .. } = &self.kind {
            specialist.missing_setup = Some(setup.clone());
        }
        for name in names {
            let usable = match review.standing(&name, &self.trust) {
                Standing::Usable(definition) => {
                    hold.or(definition::unfit(&name, definition)).map_or(Ok(definition), Err)
                }
                Standing::Changed { .. } => Err(CHANGED),
                Standing::NotOffered => Err(NOT_OFFERED),
                Standing::NeverListed => Err(NEVER_LISTED),
            };
            let definition = match usable {
                Ok(definition) => definition.clone(),
                Err(reason) => {
                    specialist.tools.withhold(&name, reason);
                    continue;
                }
            };
            let spec = RemoteSpec {
                name: name.clone(),
                description: definition::description(&definition),
                parameters: definition::parameters(&definition),
                system: self.name.clone(),
                server: ClusterRef::live(&self.name, &address),
                guard: profile.labels.guard(&definition),
                minimum_role: None,
                // Each step has its own deadline. This is room for all of them, twice.
                deadline: (self.patience.listing * 5 + self.patience.call) * 2,
            };
            let tool = Served { server: self.clone(), registry: registry.clone(), name, definition };
            specialist.tools.insert(Arc::new(Tool::remote(spec, tool)));
        }
        specialist
    }

    async fn list(&self, registry: &dyn Registry) -> Result<(), ToolError> {
        self.ready(true, registry).await.map(drop)
    }

    fn is_due(&self, has_withheld: bool) -> bool {
        let is_running = self.session().is_some();
        (is_running || has_withheld) && self.current(None).is_none()
    }

    async fn stop(&self) {
        let link = self.session().take().and_then(|session| Arc::into_inner(session.link));
        if let Some(link) = link {
            link.close().await;
        }
    }
}

/// One tool, as it was reviewed.
struct Served {
    server: Arc<Server>,
    registry: Arc<dyn Registry>,
    name: String,
    definition: Value,
}

impl Served {
    async fn link(&self, afresh: bool) -> Result<Arc<Link>, ToolError> {
        let Session { link, offer, .. } = self.server.ready(afresh, &*self.registry).await?;
        let reason = match offer.get(&self.name) {
            Some(offered) if *offered == self.definition => return Ok(link),
            Some(Value::Null) | None => NOT_OFFERED,
            Some(_) => CHANGED,
        };
        Err(ToolError::Rejected(format!("{} is not available. {reason}", self.name)))
    }
}

#[async_trait]
impl Remote for Served {
    /// It always lists afresh, so that a change is never sent into a session that is already lost.
    async fn check(&self, _: &ReadPermit) -> Result<Value, ToolError> {
        self.link(true).await.map(|_| fingerprint(self.definition.clone()).into())
    }

    async fn call(&self, permit: RemotePermit<'_>) -> Result<Value, ToolError> {
        let (tool, args) = (self.definition["name"].as_str().unwrap_or_default(), permit.to_read().args());
        let patience = self.server.patience.call;
        // Nothing has been sent yet, so this failure is a certain one.
        let first = self.link(false).await.map_err(|error| ToolError::Rejected(error.to_string()))?;
        let mut ended = first.call(tool, args, patience).await;
        if let (Err(Failed::PerhapsLost(_)), RemotePermit::Read(_)) = (&ended, permit) {
            let second = self.link(true).await?;
            if !Arc::ptr_eq(&first, &second) {
                ended = second.call(tool, args, patience).await;
            }
        }
        ended.map_err(|failed| match failed {
            Failed::Finally(error) => error,
            Failed::PerhapsLost(why) => {
                ToolError::Unavailable(format!("The call to {} failed: {why}.", self.server.name))
            }
        })
    }
}
