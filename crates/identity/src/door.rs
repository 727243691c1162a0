//! Every way in over HTTP: a bearer token, the provider, a pasted token, and the one-time link.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue, Method};
use orrery_core::{Actor, ActorKind, Check, Health, Identity, Role, Verified, fingerprint, random_id};
use orrery_net::{Expiring, oauth::Issued};
use orrery_store::Store;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{Authenticator, Denied, Site, jar::Jar, now, provider::Attempt};

const SESSION: &str = "session";
const SESSION_SECONDS: u64 = 12 * 3600;
const ATTEMPT_SECONDS: u64 = 600;
/// A page's requests that arrive together share one renewal, since a refresh token may work only once.
const RENEWAL_SHARED_FOR: Duration = Duration::from_secs(30);

pub struct Door {
    tokens: Authenticator,
    pub site: Site,
    store: Store,
    /// The user of the one-time link, where there is no other way in.
    local_user: Option<String>,
    /// The unused link's code, and the role that it gives.
    link: Mutex<Option<(String, Role)>>,
    renewals: Arc<Expiring<Session>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    who: Who,
    ends: u64,
    /// When to renew, and with what.
    renewal: Option<(u64, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Who {
    Local(Role),
    /// One that the API would take too. It is verified anew for each request.
    Token(String),
    /// From an ID token, where the access token means nothing to Orrery.
    Person {
        person: Verified,
        role: Role,
        bearer: String,
    },
}

/// Who a request is from, and the cookies that its answer must set.
pub struct Visit {
    pub actor: Actor,
    pub cookies: Vec<HeaderValue>,
}

/// The ways to sign in that there are.
#[derive(Debug, Clone, Copy)]
pub struct Entrances {
    pub provider: bool,
    pub token: bool,
    pub link: bool,
    /// Authentication is off.
    pub open: bool,
}

impl Door {
    pub fn new(tokens: Authenticator, site: Site, store: Store, local_user: String) -> Self {
        let has_no_other_way = tokens.settings.enabled && !tokens.takes_tokens() && tokens.provider.is_none();
        // Behind a proxy, loopback is everyone's.
        let is_private =
            site.listen.ip().is_loopback() && site.public_url.as_ref().is_none_or(orrery_net::is_loopback);
        let local_user = (has_no_other_way && is_private).then_some(local_user);
        Self { tokens, site, store, local_user, link: Mutex::default(), renewals: Arc::default() }
    }

    pub fn entrances(&self) -> Entrances {
        Entrances {
            provider: self.tokens.provider.is_some(),
            token: self.tokens.takes_tokens(),
            link: self.local_user.is_some(),
            open: !self.tokens.settings.enabled,
        }
    }

    pub async fn checks(&self) -> Vec<Check> {
        let mut checks = self.tokens.checks().await;
        if self.local_user.is_some() {
            checks = vec![Check::new("sign-in", Health::Ok, "by the one-time link, on loopback only")];
        }
        checks
    }

    fn jar<'a>(&'a self, headers: &'a HeaderMap) -> Result<Jar<'a>, Denied> {
        Ok(Jar { store: &self.store, origin: self.site.origin(headers)?, headers })
    }

    /// Who sent a request. A cookie counts only if the request is from Orrery's own pages.
    pub async fn visit(&self, method: &Method, headers: &HeaderMap) -> Result<Visit, Denied> {
        self.identify(method, headers, true).await
    }

    /// The same, for an answer that sets no cookie. It renews nothing, since a refresh token may work only once.
    pub async fn sender(&self, method: &Method, headers: &HeaderMap) -> Result<Actor, Denied> {
        Ok(self.identify(method, headers, false).await?.actor)
    }

    async fn identify(&self, method: &Method, headers: &HeaderMap, may_renew: bool) -> Result<Visit, Denied> {
        let plain = |actor| Visit { actor, cookies: Vec::new() };
        if !self.tokens.settings.enabled {
            self.site.admit(method, headers, false)?;
            return Ok(plain(Actor::person(Identity::Anonymous, Role::Viewer)));
        }
        if let Some(token) = crate::bearer(headers) {
            return self.tokens.actor(token).await.map(plain);
        }
        let found = self.jar(headers).ok().and_then(|jar| Some((jar.get::<Session>(SESSION)?, jar)));
        let (mut session, jar) =
            found.filter(|(session, _)| session.ends > now()).ok_or_else(|| self.tokens.missing())?;
        self.site.admit(method, headers, true)?;

        let mut cookies = Vec::new();
        if let Some((_, token)) = session.renewal.clone().filter(|(due, _)| *due <= now()) {
            if !may_renew {
                return Err(self.tokens.missing());
            }
            let key = fingerprint(serde_json::json!(session));
            let renew =
                async { self.renew(&session, &token).await.map(|renewed| (renewed, RENEWAL_SHARED_FOR)) };
            match self.renewals.get_or_make(key, renew).await {
                Ok(renewed) => session = renewed,
                // A token says itself how long it is good for.
                Err(Denied::Unavailable(_)) if matches!(session.who, Who::Token(_)) => {}
                Err(denied) => return Err(denied),
            }
            cookies = jar.set(SESSION, &session, session.ends.saturating_sub(now()))?;
        }
        let actor = match session.who {
            Who::Local(role) => Actor::person(
                Identity::Local { name: self.local_user.clone().ok_or_else(|| self.tokens.missing())? },
                role,
            ),
            Who::Token(token) => self.tokens.actor(&token).await?,
            Who::Person { person, role, bearer } => {
                Actor::person(Identity::Verified(person), role).bearing(&bearer)
            }
        };
        Ok(Visit { actor, cookies })
    }

    /// A code that signs one browser in as the operating-system user, if nothing else can.
    pub fn new_link(&self, role: Role) -> Option<String> {
        let code = self.local_user.as_ref().map(|_| random_id(16))?;
        *self.link.lock() = Some((fingerprint(code.as_str().into()), role));
        Some(code)
    }

    pub fn enter_by_link(&self, headers: &HeaderMap, code: &str) -> Result<Vec<HeaderValue>, Denied> {
        let jar = self.jar(headers)?;
        let link = self.link.lock().take_if(|(own, _)| *own == fingerprint(code.into()));
        let (_, role) = link.ok_or_else(|| {
            Denied::Unproven("That link has been used. Start Orrery again for a new one.".into())
        })?;
        jar.set(SESSION, &Session::of(Who::Local(role)), SESSION_SECONDS)
    }

    pub async fn enter_with_token(
        &self,
        headers: &HeaderMap,
        token: &str,
    ) -> Result<Vec<HeaderValue>, Denied> {
        self.site.admit(&Method::POST, headers, true)?;
        require_person(&self.tokens.actor(token).await?)?;
        self.jar(headers)?.set(SESSION, &Session::of(Who::Token(token.into())), SESSION_SECONDS)
    }

    /// Where to send the browser. The provider sends it back to `callback`, a path.
    pub async fn leave_for_provider(
        &self,
        headers: &HeaderMap,
        callback: &str,
        next: &str,
        afresh: bool,
    ) -> Result<(Url, Vec<HeaderValue>), Denied> {
        let (jar, provider) = (self.jar(headers)?, self.tokens.provider()?);
        let (url, attempt) = provider
            .begin(format!("{}{callback}", jar.origin.origin().ascii_serialization()), next, afresh)
            .await?;
        Ok((
            url,
            jar.set(&attempt_cookie(&attempt.state), &(attempt, now() + ATTEMPT_SECONDS), ATTEMPT_SECONDS)?,
        ))
    }

    /// Gives the page that was wanted.
    pub async fn return_from_provider(
        &self,
        headers: &HeaderMap,
        state: &str,
        code: &str,
    ) -> Result<(String, Vec<HeaderValue>), Denied> {
        let jar = self.jar(headers)?;
        let attempt = jar
            .get::<(Attempt, u64)>(&attempt_cookie(state))
            .filter(|(attempt, ends)| attempt.state == state && *ends > now());
        let (attempt, _) = attempt.ok_or_else(|| {
            Denied::Unproven("That sign-in was not begun in this browser, or took too long.".into())
        })?;
        let (issued, claims) =
            self.tokens.provider()?.finish(&attempt, code, self.tokens.settings.leeway_seconds).await?;
        let session = self.session_from(issued, Some(claims), None).await?;
        Ok((
            attempt.next,
            [
                jar.remove(&attempt_cookie(state)),
                jar.set(SESSION, &session, session.ends.saturating_sub(now()))?,
            ]
            .concat(),
        ))
    }

    pub async fn sign_out(&self, headers: &HeaderMap) -> Result<Vec<HeaderValue>, Denied> {
        self.site.admit(&Method::POST, headers, true)?;
        let jar = self.jar(headers)?;
        if let Some((_, token)) = jar.get::<Session>(SESSION).and_then(|session| session.renewal)
            && let Err(error) = self.tokens.provider()?.revoke(&token).await
        {
            tracing::warn!(%error, "a refresh token was not revoked");
        }
        Ok(jar.remove(SESSION))
    }

    async fn renew(&self, old: &Session, token: &str) -> Result<Session, Denied> {
        let (mut issued, claims) =
            self.tokens.provider()?.renew(token, self.tokens.settings.leeway_seconds).await?;
        issued.refresh_token.get_or_insert_with(|| token.into());
        self.session_from(issued, claims, Some(old)).await
    }

    async fn session_from(
        &self,
        issued: Issued,
        claims: Option<Value>,
        old: Option<&Session>,
    ) -> Result<Session, Denied> {
        let (lifetime, bearer) = (issued.usable_for().as_secs(), issued.access_token.clone());
        let who = match (self.tokens.actor(&bearer).await, claims, old.map(|old| old.who.clone())) {
            (Ok(actor), ..) => require_person(&actor).map(|_| Who::Token(bearer))?,
            (Err(Denied::Unproven(why)), Some(claims), _) => {
                if self.tokens.takes_tokens() {
                    tracing::warn!(%why, "the access token was refused, so roles come from the ID token");
                }
                let actor = self.tokens.settings.actor_of(&claims)?;
                Who::Person { person: require_person(&actor)?.clone(), role: actor.role(), bearer }
            }
            (Err(Denied::Unproven(_)), None, Some(Who::Person { person, role, .. })) => {
                Who::Person { person, role, bearer }
            }
            (Err(denied), ..) => return Err(denied),
        };
        let ends = old.map_or(now() + SESSION_SECONDS, |old| old.ends);
        Ok(match issued.refresh_token {
            Some(token) => Session { who, ends, renewal: Some((now() + lifetime, token)) },
            None => Session { who, ends: ends.min(now() + lifetime), renewal: None },
        })
    }
}

impl Session {
    fn of(who: Who) -> Self {
        Self { who, ends: now() + SESSION_SECONDS, renewal: None }
    }
}

/// One for each sign-in, since several tabs may begin one.
fn attempt_cookie(state: &str) -> String {
    format!("attempt-{}", &fingerprint(state.into())[..8])
}

fn require_person(actor: &Actor) -> Result<&Verified, Denied> {
    match actor.kind() {
        ActorKind::Person(Identity::Verified(person)) => Ok(person),
        _ => Err(Denied::Forbidden("That is a machine's token, and the console is for people.".into())),
    }
}
