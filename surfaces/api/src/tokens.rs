//! From a bearer token to an actor, and back.

use std::time::Duration;

use axum::http::StatusCode;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use orrery_core::{Actor, Identity, Role};
use orrery_settings::{ExposeSecret, FromSetting, SecretString, SettingError, one_of, settings};
use serde_json::{Value, json};

use crate::error::ApiError;

settings! {
    pub struct TokenSettings {
        /// False makes everyone an anonymous viewer.
        enabled: bool = "AUTH_ENABLED" or "true",
        /// `HS256`, `HS384` or `HS512`. A token signed any other way is refused.
        algorithm: Hmac = "JWT_ALGORITHM" or "HS256",
        /// The key that signs tokens, at least as long as the algorithm's hash: 32 bytes for HS256. Without
        /// it the API is closed.
        secret: Option<SecretString> = "JWT_SECRET",
        /// The `iss` that every token must have.
        issuer: Option<String> = "JWT_ISSUER",
        /// The `aud` that every token must have.
        audience: Option<String> = "JWT_AUDIENCE",
        /// The claim that holds the roles: a literal key, or else a dotted path.
        role_claim: String = "JWT_ROLE_CLAIM" or "roles",
        /// How far clocks may disagree.
        leeway_seconds: u32 = "JWT_LEEWAY_SECONDS" or "30",
        /// The roles in a token that mean admin, in any letter case.
        admin_roles: Vec<String> = "ORRERY_ADMIN_ROLES" or "admin,orrery-admin,orrery_admin",
        /// The roles in a token that mean operator. Any other role is viewer.
        operator_roles: Vec<String> = "ORRERY_OPERATOR_ROLES" or "operator,orrery-operator,orrery_operator",
        /// If set, a token must have one of these roles to be let in at all.
        required_roles: Vec<String> = "ORRERY_REQUIRED_ROLES",
        /// If set, only tokens of these clients are people's.
        human_clients: Vec<String> = "ORRERY_HUMAN_CLIENTS",
        /// Clients that are services, each as `client=role` with its highest role. An unlisted service is a viewer.
        service_clients: Vec<ServiceClient> = "ORRERY_SERVICE_CLIENTS",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Hmac {
    algorithm: Algorithm,
    key_bytes: usize,
}

impl FromSetting for Hmac {
    fn parse(text: &str) -> Result<Self, String> {
        let known = [
            ("HS256", Algorithm::HS256, 32),
            ("HS384", Algorithm::HS384, 48),
            ("HS512", Algorithm::HS512, 64),
        ];
        one_of(text, &known.map(|(name, algorithm, key_bytes)| (name, Self { algorithm, key_bytes })))
    }
}

#[derive(Debug, Clone)]
pub struct ServiceClient {
    client: String,
    highest: Role,
}

impl FromSetting for ServiceClient {
    fn parse(text: &str) -> Result<Self, String> {
        let pair = text
            .rsplit_once('=')
            .and_then(|(client, role)| Some((client.trim().into(), Role::parse(role.trim()).ok()?)));
        pair.map(|(client, highest)| Self { client, highest }).ok_or_else(|| "like client=operator".into())
    }
}

/// What a minted token says.
pub struct Grant<'a> {
    pub subject: &'a str,
    pub role: Role,
    /// With this, the token is that machine's, acting for the subject.
    pub agent: Option<&'a str>,
    pub lifetime: Duration,
}

struct Keys {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
}

pub struct Authenticator {
    settings: TokenSettings,
    keys: Option<Keys>,
}

const CLOSED: &str = "The API is closed until JWT_SECRET, JWT_ISSUER and JWT_AUDIENCE are set.";

impl Authenticator {
    pub fn new(settings: TokenSettings) -> Result<Self, SettingError> {
        let Some(secret) = settings.secret.as_ref().map(|secret| secret.expose_secret().as_bytes()) else {
            return Ok(Self { settings, keys: None });
        };
        let Hmac { algorithm, key_bytes } = settings.algorithm;
        let short = || {
            SettingError::new(
                "JWT_SECRET",
                format!("takes at least {key_bytes} bytes; `openssl rand -hex 32` makes 64"),
            )
        };
        if secret.len() < key_bytes {
            return Err(short());
        }
        let required = |value: &Option<String>, name| {
            value.clone().ok_or_else(|| SettingError::new(name, "must be set when JWT_SECRET is"))
        };
        let mut validation = Validation::new(algorithm);
        validation.set_issuer(&[required(&settings.issuer, "JWT_ISSUER")?]);
        validation.set_audience(&[required(&settings.audience, "JWT_AUDIENCE")?]);
        // The library checks a claim only if the token has it.
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = settings.leeway_seconds.into();
        let encoding = EncodingKey::from_secret(secret).map_err(|_| short())?;
        let decoding = DecodingKey::from_secret(secret).map_err(|_| short())?;
        Ok(Self { settings, keys: Some(Keys { encoding, decoding, validation }) })
    }

    /// What an operator should know, unless tokens are required and configured.
    pub fn caveat(&self) -> Option<&'static str> {
        match (self.settings.enabled, &self.keys) {
            (false, _) => Some("AUTH_ENABLED is false, so everyone is an anonymous viewer."),
            (true, None) => Some(CLOSED),
            (true, Some(_)) => None,
        }
    }

    pub fn mint(&self, grant: &Grant<'_>) -> Result<String, SettingError> {
        let settings = &self.settings;
        let keys = self.keys.as_ref().ok_or_else(|| {
            SettingError::new("JWT_SECRET", "must be set, with JWT_ISSUER and JWT_AUDIENCE, to mint a token")
        })?;
        let role = match grant.role {
            Role::Admin => settings.admin_roles.first(),
            Role::Operator => settings.operator_roles.first(),
            Role::Viewer => None,
        };
        let admission = settings.required_roles.iter().find(|name| self.role_of(&[name]) <= grant.role);
        let roles: Vec<_> = [role.map_or("viewer", String::as_str)]
            .into_iter()
            .chain(admission.map(String::as_str))
            .collect();
        let now = jsonwebtoken::get_current_timestamp();
        let claims = json!({
            "sub": grant.subject, "iss": settings.issuer, "aud": settings.audience, "iat": now, "exp": now + grant.lifetime.as_secs(),
            &settings.role_claim: roles, "azp": settings.human_clients.first(), "act": grant.agent.map(|name| json!({"sub": name})),
        });
        jsonwebtoken::encode(
            &Header::new(settings.algorithm.algorithm),
            &orrery_core::layout::dense(claims),
            &keys.encoding,
        )
        .map_err(|error| SettingError::new("JWT_SECRET", format!("cannot sign: {error}")))
    }

    pub(crate) fn actor(&self, token: Option<&str>) -> Result<Actor, ApiError> {
        if !self.settings.enabled {
            return Ok(Actor::person(Identity::Anonymous, Role::Viewer));
        }
        let refuse = |why: &str| ApiError::new(StatusCode::UNAUTHORIZED, why);
        let keys = self.keys.as_ref().ok_or_else(|| refuse(CLOSED))?;
        let token = token
            .ok_or_else(|| refuse("Send a token in the Authorization header. `orrery token` mints one."))?;
        let claims =
            jsonwebtoken::decode::<Value>(token, &keys.decoding, &keys.validation).map_err(|error| {
                refuse(match error.kind() {
                    ErrorKind::ExpiredSignature => "The token has expired.",
                    ErrorKind::ImmatureSignature => "The token is not valid yet.",
                    ErrorKind::InvalidIssuer | ErrorKind::InvalidAudience => {
                        "The token is from another issuer, or for another audience."
                    }
                    ErrorKind::MissingRequiredClaim(_) => "The token must have sub, iss, aud and exp.",
                    _ => "The token is malformed, or not signed with this server's key and algorithm.",
                })
            })?;
        self.actor_of(&claims.claims)
    }

    fn actor_of(&self, claims: &Value) -> Result<Actor, ApiError> {
        let settings = &self.settings;
        let subject = name(&claims["sub"])
            .ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "The token's sub is not a name."))?;
        let path = &settings.role_claim;
        let held =
            words(claims.get(path).unwrap_or_else(|| path.split('.').fold(claims, |claim, key| &claim[key])));
        if !settings.required_roles.is_empty() && !overlap(&held, &settings.required_roles) {
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "The token has none of the roles in ORRERY_REQUIRED_ROLES.",
            ));
        }
        let client = claims["azp"].as_str().or(claims["client_id"].as_str());
        let listed = settings.service_clients.iter().find(|service| Some(&*service.client) == client);
        let role = self.role_of(&held).min(listed.map_or(Role::Admin, |service| service.highest));
        let person = Identity::Verified {
            subject: subject.into(),
            email: name(&claims["email"]).filter(|_| claims["email_verified"] == true).map(Into::into),
            groups: words(&claims["groups"]).into_iter().map(Into::into).collect(),
        };
        let is_human_client = settings.human_clients.is_empty()
            || settings.human_clients.iter().any(|human| Some(&**human) == client);
        Ok(match listed {
            _ if !claims["act"].is_null() => {
                Actor::agent(name(&claims["act"]["sub"]).unwrap_or("an agent"), person, role)
            }
            Some(_) => Actor::service(subject, role),
            None if client == Some(subject) || !is_human_client => Actor::service(subject, Role::Viewer),
            None => Actor::person(person, role),
        })
    }

    fn role_of(&self, held: &[&str]) -> Role {
        let ranks =
            [(&self.settings.admin_roles, Role::Admin), (&self.settings.operator_roles, Role::Operator)];
        ranks.into_iter().find(|(names, _)| overlap(held, names)).map_or(Role::Viewer, |(_, role)| role)
    }
}

/// A claim that is fit to show and to store as someone's name.
fn name(claim: &Value) -> Option<&str> {
    claim
        .as_str()
        .filter(|name| !name.trim().is_empty() && name.len() <= 255 && !name.contains(char::is_control))
}

/// A list of words, or a text of them separated by commas.
fn words(claim: &Value) -> Vec<&str> {
    match claim {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().flat_map(|text| text.split(',').map(str::trim)).collect(),
    }
}

fn overlap(held: &[&str], names: &[String]) -> bool {
    held.iter().any(|held| names.iter().any(|name| name.eq_ignore_ascii_case(held)))
}

#[cfg(test)]
mod tests;
