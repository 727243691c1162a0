//! Every route, in one table that tests can walk.

mod actions;
mod catalog;
mod chat;
mod status;
mod triage;

use axum::{
    handler::Handler,
    http::Method,
    routing::{MethodRouter, on},
};

use crate::App;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub(crate) handler: MethodRouter<App>,
}

fn route<T: 'static>(method: Method, path: &'static str, handler: impl Handler<T, App>) -> Route {
    let filter = method.clone().try_into().expect("the method is a standard one");
    Route { method, path, handler: on(filter, handler) }
}

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::POST, "/chat", chat::answer),
        route(Method::POST, "/chat/stream", chat::stream),
        route(Method::GET, "/sessions", chat::sessions),
        route(Method::GET, "/session/{id}", chat::session),
        route(Method::DELETE, "/session/{id}", chat::delete),
        route(Method::GET, "/session/{id}/activity", chat::activity),
        route(Method::POST, "/session/{id}/cancel", chat::cancel),
        route(Method::POST, "/tools/{name}", actions::call),
        route(Method::GET, "/confirmations/pending", actions::pending),
        route(Method::POST, "/confirmations/{id}/decision", actions::decide),
        route(Method::GET, "/actions", actions::list),
        route(Method::GET, "/actions/{id}", actions::show),
        route(Method::POST, "/actions/{id}/undo", actions::undo),
        route(Method::POST, "/actions/{id}/retry", actions::retry),
        route(Method::POST, "/triage", triage::run),
        route(Method::GET, "/triage/runs", triage::runs),
        route(Method::GET, "/me", status::me),
        route(Method::GET, "/tools", catalog::tools),
        route(Method::GET, "/admin/agents", catalog::agents),
        route(Method::GET, "/admin/catalog", catalog::show),
        route(Method::PUT, "/admin/catalog", catalog::save),
        route(Method::GET, "/admin/catalog/history", catalog::history),
        route(Method::POST, "/admin/catalog/rollback", catalog::roll_back),
        route(Method::POST, "/admin/catalog/accept", catalog::accept),
        route(Method::GET, "/admin/audit", status::audit),
        route(Method::GET, "/healthz", status::alive),
        route(Method::GET, "/readyz", status::ready),
    ]
}
