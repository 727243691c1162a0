//! The gate's decision, as one pure function.

use std::fmt;

use globset::{Glob, GlobMatcher};
use orrery_settings::{FromSetting, one_of};
use serde::{Deserialize, Serialize};

use crate::{Actor, Part, Role, Target};

/// How dangerous a call is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    Read,
    Confirm,
    Destructive,
}

impl Guard {
    const fn role(self) -> Role {
        match self {
            Self::Read => Role::Viewer,
            Self::Confirm => Role::Operator,
            Self::Destructive => Role::Admin,
        }
    }

    const fn autonomy(self) -> Autonomy {
        match self {
            Self::Read => Autonomy::L2,
            Self::Confirm => Autonomy::L3,
            Self::Destructive => Autonomy::L4,
        }
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Confirm => "confirm",
            Self::Destructive => "destructive",
        })
    }
}

/// A deployment's ceiling. No level removes an approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Autonomy {
    L2,
    L3,
    L4,
}

impl FromSetting for Autonomy {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(
            text,
            &[("L2", Self::L2), ("L3", Self::L3), ("L4", Self::L4), ("off", Self::L4), ("none", Self::L4)],
        )
    }
}

/// A glob over one part of a target.
#[derive(Debug, Clone)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    /// Whether a rule that restricts applies to `part`.
    fn restricts(&self, part: &Part) -> bool {
        match part {
            Part::Absent => false,
            Part::Known(text) => self.0.is_match(text.to_lowercase()),
            Part::Undetermined => true,
        }
    }
}

impl FromSetting for Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        // A pattern that can match no namespace would protect nothing, silently.
        let is_plausible =
            text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-*?[]!".contains(letter));
        let glob = Glob::new(&text.to_lowercase())
            .ok()
            .filter(|_| is_plausible)
            .ok_or("a name or a glob such as kube-*")?;
        Ok(Self(glob.compile_matcher()))
    }
}

/// A call, reduced to what the decision depends on.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub tool: &'a str,
    /// The tool's guard, as raised by its arguments.
    pub guard: Guard,
    pub minimum_role: Option<Role>,
    pub target: &'a Target,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("Access denied: this call to {tool} needs the {needed} role, and you have the {held} role.")]
    Role { tool: String, needed: Role, held: Role },
    #[error(
        "Blocked: this call to {tool} is {guard} and needs autonomy level {needed:?}, and this deployment runs at \
         {level:?} (ORRERY_AUTONOMY_LEVEL)."
    )]
    Autonomy { tool: String, guard: Guard, needed: Autonomy, level: Autonomy },
    #[error(
        "Access denied: namespace {namespace} is protected (ORRERY_PROTECTED_NAMESPACES), so a change there \
         needs the admin role, and you have the {held} role."
    )]
    ProtectedNamespace { namespace: String, held: Role },
}

impl Refusal {
    /// The word that the model, the API and the record all use.
    pub const fn status(&self) -> &'static str {
        match self {
            Self::Autonomy { .. } => "blocked",
            Self::Role { .. } | Self::ProtectedNamespace { .. } => "access_denied",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Policy {
    pub autonomy: Autonomy,
    pub protected_namespaces: Vec<Pattern>,
}

impl Policy {
    /// Refuses the call, or gives the least role that may make it.
    pub fn decide(&self, actor: &Actor, request: Request<'_>) -> Result<Role, Refusal> {
        let Request { tool, guard, minimum_role, target } = request;
        let held = actor.role();

        let needed = guard.role().max(minimum_role.unwrap_or_default());
        if held < needed {
            return Err(Refusal::Role { tool: tool.into(), needed, held });
        }
        if self.autonomy < guard.autonomy() {
            return Err(Refusal::Autonomy {
                tool: tool.into(),
                guard,
                needed: guard.autonomy(),
                level: self.autonomy,
            });
        }
        let namespace = &target.object.namespace;
        if guard == Guard::Read
            || !self.protected_namespaces.iter().any(|pattern| pattern.restricts(namespace))
        {
            return Ok(needed);
        }
        match held {
            Role::Admin => Ok(Role::Admin),
            _ => Err(Refusal::ProtectedNamespace { namespace: namespace.as_str().into(), held }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Identity, Object};

    fn decide(
        role: Role,
        guard: Guard,
        minimum_role: Option<Role>,
        namespace: &str,
    ) -> Result<Role, Refusal> {
        let policy =
            Policy { autonomy: Autonomy::L4, protected_namespaces: Vec::parse("kube-*, Prod").unwrap() };
        let object = Object::named("Thing", "a").within(namespace);
        let target = Target { system: "test".into(), cluster: "main".into(), object };
        let actor = Actor::person(Identity::Local { name: "user".into() }, role);
        policy.decide(&actor, Request { tool: "tool", guard, minimum_role, target: &target })
    }

    #[test]
    fn a_minimum_role_raises_the_need_and_never_lowers_it() {
        let refusal = |needed, held| Err(Refusal::Role { tool: "tool".into(), needed, held });
        assert_eq!(
            decide(Role::Viewer, Guard::Read, Some(Role::Operator), ""),
            refusal(Role::Operator, Role::Viewer)
        );
        assert_eq!(
            decide(Role::Operator, Guard::Destructive, Some(Role::Viewer), ""),
            refusal(Role::Admin, Role::Operator)
        );
    }

    #[test]
    fn only_admins_change_a_protected_or_undetermined_namespace() {
        for namespace in ["kube-system", "prod", "PROD", "*"] {
            let refusal = decide(Role::Operator, Guard::Confirm, None, namespace);
            assert!(matches!(refusal, Err(Refusal::ProtectedNamespace { .. })), "{namespace}");
            assert_eq!(decide(Role::Admin, Guard::Confirm, None, namespace), Ok(Role::Admin));
            assert_eq!(decide(Role::Viewer, Guard::Read, None, namespace), Ok(Role::Viewer));
        }
    }

    #[test]
    fn other_namespaces_and_targets_without_one_are_not_protected() {
        for namespace in ["shop", "production", ""] {
            assert_eq!(decide(Role::Operator, Guard::Confirm, None, namespace), Ok(Role::Operator));
        }
    }
}
