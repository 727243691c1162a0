//! Google Chat's events, in the form for Chat apps and in that for Workspace add-ons.

use jiff::Timestamp;
use orrery_core::layout::string;
use serde_json::Value;

use crate::{
    Outlet, Room,
    card::Button,
    inbox::{Heard, Manner},
};

pub(super) fn read(event: &Value) -> Option<Heard> {
    let add_on = &event["chat"];
    let (head, payload, press) = match event["type"].as_str() {
        Some("MESSAGE" | "ADDED_TO_SPACE") => (event, event, None),
        Some("CARD_CLICKED") => (event, event, Some(&event["common"]["parameters"])),
        Some(_) => return None,
        None if add_on["messagePayload"].is_object() => (add_on, &add_on["messagePayload"], None),
        None => {
            (add_on, add_on.get("buttonClickedPayload")?, Some(&event["commonEventObject"]["parameters"]))
        }
    };
    let (user, space, message) = (&head["user"], &payload["space"], &payload["message"]);
    let (sender, name, at) = (user["name"].as_str()?, message["name"].as_str()?, head["eventTime"].as_str()?);
    let (id, manner, text) = match press {
        Some(press) => {
            let command = Button::command(press["verb"].as_str()?, press["action_id"].as_str()?)?;
            (format!("google {name} {sender} {at}"), Manner::Press, command)
        }
        None => (format!("google {name}"), Manner::ToOrrery, string(&message["argumentText"]).trim().into()),
    };
    let (is_direct, is_reply) = (space["singleUserBotDm"] == true, message["threadReply"] == true);
    (user["type"] == "HUMAN").then_some(Heard {
        id,
        at: at.parse::<Timestamp>().ok()?.as_second(),
        room: Room { outlet: Outlet::GoogleChat, id: space["name"].as_str()?.into() },
        thread: message["thread"]["name"].as_str().filter(|_| is_reply || !is_direct).map(Into::into),
        is_reply,
        is_direct,
        sender: sender.into(),
        email: user["email"].as_str().filter(|email| !email.is_empty()).map(Into::into),
        manner,
        text,
    })
}
