"""Orrery as the official A2A SDK sees it."""

import asyncio
import uuid

import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from google.protobuf.json_format import MessageToDict
from person import AGENT, PERSON, URL, approve


async def send(client, text, **ids):
    message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=text)], **ids)
    return [event async for event in client.send_message(SendMessageRequest(message=message))]


async def main():
    http = httpx.AsyncClient(headers=AGENT, timeout=90)
    card = await A2ACardResolver(httpx.AsyncClient(), URL).get_agent_card()
    assert [skill.id for skill in card.skills] == ["triage", "ask", "change"]
    assert card.security_schemes["bearer"].http_auth_security_scheme.scheme == "Bearer"
    streaming = await create_client(card, ClientConfig(httpx_client=http))
    plain = await create_client(card, ClientConfig(httpx_client=http, streaming=False))

    events = await send(streaming, "which pods run?")
    updates = [event.artifact_update for event in events if event.HasField("artifact_update")]
    assert (
        len(updates) > 1 and updates[-1].last_chunk and updates[-1].artifact.parts[0].text == "One pod runs."
    )
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED

    [sent] = await send(plain, "scale web to 3", context_id=events[0].task.context_id)
    task = sent.task
    assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    action_id = MessageToDict(task.status.message.parts[1].data)["action"]["action_id"]
    for words in ["yes", f"approve {action_id}", f"/approve {action_id}"]:
        [sent] = await send(plain, words, task_id=task.id)
        assert sent.task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    assert approve(action_id, AGENT) == 403

    async for event in streaming.subscribe(SubscribeToTaskRequest(id=task.id)):
        if event.HasField("task"):
            assert await asyncio.to_thread(approve, action_id, PERSON) == 200
    assert event.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    assert "Verified" in (await plain.get_task(GetTaskRequest(id=task.id))).status.message.parts[0].text

    [sent] = await send(plain, "/call scale_deployment name=web replicas=4")
    assert (
        await plain.cancel_task(CancelTaskRequest(id=sent.task.id))
    ).status.state == TaskState.TASK_STATE_CANCELED


asyncio.run(main())
