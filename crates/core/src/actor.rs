//! Who is asking. A surface builds an [`Actor`] from what it verified, for every message.

use std::fmt;

use orrery_settings::{FromSetting, one_of};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Viewer,
    Operator,
    Admin,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Operator, Self::Admin];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Operator => "operator",
            Self::Admin => "admin",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromSetting for Role {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &Self::ALL.map(|role| (role.as_str(), role)))
    }
}

/// A human, as far as a surface could establish who they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Identity {
    /// Vouched for by a token or a signed event. `email` is present only when that was verified too.
    Verified { subject: String, email: Option<String>, groups: Vec<String> },
    /// The operating-system user of a terminal.
    Local { name: String },
    /// Anyone at all, where authentication is off.
    Anonymous,
}

impl Identity {
    /// The same for one human on every surface that verifies their email. The prefix keeps a chosen
    /// subject from passing for someone's address.
    fn key(&self) -> String {
        match self {
            Self::Verified { email: Some(email), .. } => format!("email:{}", email.to_lowercase()),
            Self::Verified { subject, .. } => format!("subject:{subject}"),
            Self::Local { name } => format!("local:{name}"),
            Self::Anonymous => "anonymous".into(),
        }
    }

    fn subject(&self) -> &str {
        match self {
            Self::Verified { subject: name, .. } | Self::Local { name } => name,
            Self::Anonymous => "anonymous",
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Verified { email: Some(email), .. } => email,
            _ => self.subject(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ActorKind {
    Person(Identity),
    /// A program with its own identity. It may propose, and never decides.
    Service {
        client: String,
    },
    /// A program acting for a person, who owns what it proposes. It never decides either.
    Agent {
        name: String,
        person: Identity,
    },
    /// Orrery's own unattended work.
    Platform {
        job: &'static str,
    },
}

/// It has no `Deserialize`: no stored state, argument or request body can become an actor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    kind: ActorKind,
    role: Role,
}

impl Actor {
    pub fn person(identity: Identity, role: Role) -> Self {
        let role = if identity == Identity::Anonymous { Role::Viewer } else { role };
        Self { kind: ActorKind::Person(identity), role }
    }

    pub fn service(client: impl Into<String>, role: Role) -> Self {
        Self { kind: ActorKind::Service { client: client.into() }, role }
    }

    pub fn agent(name: impl Into<String>, person: Identity, role: Role) -> Self {
        Self { kind: ActorKind::Agent { name: name.into(), person }, role }
    }

    /// For work that nobody attends. It may propose anything; a person with the role still has to approve.
    pub fn platform(job: &'static str) -> Self {
        Self { kind: ActorKind::Platform { job }, role: Role::Admin }
    }

    pub fn kind(&self) -> &ActorKind {
        &self.kind
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn is_person(&self) -> bool {
        matches!(self.kind, ActorKind::Person(_))
    }

    /// What this actor's conversations and results are stored under.
    pub fn key(&self) -> String {
        match &self.kind {
            ActorKind::Person(identity) => identity.key(),
            ActorKind::Service { client } => format!("service:{client}"),
            ActorKind::Agent { name, person } => format!("agent:{name:?}:{}", person.key()),
            ActorKind::Platform { job } => format!("platform:{job}"),
        }
    }

    /// The key of the person who owns what this actor proposes, if there is one.
    pub fn owner_key(&self) -> Option<String> {
        match &self.kind {
            ActorKind::Person(person) | ActorKind::Agent { person, .. } => Some(person.key()),
            ActorKind::Service { .. } | ActorKind::Platform { .. } => None,
        }
    }

    pub fn subject(&self) -> &str {
        match &self.kind {
            ActorKind::Person(person) | ActorKind::Agent { person, .. } => person.subject(),
            ActorKind::Service { client } => client,
            ActorKind::Platform { job } => job,
        }
    }
}

/// The name on cards and in the record.
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ActorKind::Person(person) => f.write_str(person.name()),
            ActorKind::Service { client } => write!(f, "{client} (service)"),
            ActorKind::Agent { name, person } => write!(f, "{name} for {}", person.name()),
            ActorKind::Platform { job } => write!(f, "Orrery ({job})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verified(subject: &str, email: Option<&str>) -> Actor {
        let identity =
            Identity::Verified { subject: subject.into(), email: email.map(Into::into), groups: vec![] };
        Actor::person(identity, Role::Admin)
    }

    #[test]
    fn one_verified_email_is_one_person_and_a_subject_cannot_pose_as_it() {
        let by_token = verified("42", Some("Ops@example.com"));
        assert_eq!(by_token.key(), verified("U0123", Some("ops@example.com")).key());
        assert_ne!(by_token.key(), verified("ops@example.com", None).key());
    }

    #[test]
    fn the_anonymous_are_viewers() {
        assert_eq!(Actor::person(Identity::Anonymous, Role::Admin).role(), Role::Viewer);
    }
}
