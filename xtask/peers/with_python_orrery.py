"""The Python Orrery: its assistant under ADK's API server, with sessions on SQLite and its audit log."""

import uuid
from pathlib import Path

from program import Program
from scripted_model import Prompt, Reply
from tasks import SCALED_TO, Task, conclude

APP = "orrery_assistant"
ADMIN = {"user_role": "admin", "_role_set_by_server": True}
ASK_FIRST = "Shall I go ahead?"


class PythonOrrery(Program):
    """Its path is a checkout whose packages are installed in `.venv`."""

    name = "Python Orrery"

    def prepare(self) -> str:
        self.environment["PYTHON_DOTENV_DISABLED"] = "1"
        return self.installed_version(self.path / ".venv/bin/python", "orrery-core")

    def server_command(self, store: Path) -> list[str]:
        return [
            *(str(self.path / ".venv/bin/adk"), "api_server", "--no-reload"),
            *("--host", "127.0.0.1", "--port", str(self.port)),
            *("--session_service_uri", f"sqlite:///{store}/sessions.db"),
            *("--artifact_service_uri", "memory://"),
            str(self.path / "agents/orrery-assistant"),
        ]

    def reply(self, task: Task, prompt: Prompt) -> Reply:
        if task is Task.TRIAGE:
            return triage(prompt)
        if results := prompt.results():
            waits = "confirmation_required" in results or ASK_FIRST in results
            return ASK_FIRST if waits else conclude(task, results)
        if "observability_agent" in prompt.tools:
            specialist = "observability_agent" if task is Task.QUESTION else "k8s_health_agent"
            return {specialist: {"request": task.value}}
        if task is Task.CHANGE:
            return prompt.call(scale_deployment={"name": "web", "replicas": SCALED_TO})
        return prompt.call(get_active_alerts={})

    def perform(self, task: Task) -> str:
        # A new user each time, or its memory of earlier turns would swell its prompts.
        user = uuid.uuid4().hex
        session = self.post(f"/apps/{APP}/users/{user}/sessions", {"state": ADMIN})["id"]

        def say(text: str) -> str:
            message = {"role": "user", "parts": [{"text": text}]}
            body = {"appName": APP, "userId": user, "sessionId": session, "newMessage": message}
            return str(self.post("/run", body)[-1]["content"]["parts"][0].get("text"))

        answer = say(task.value)
        if task is not Task.CHANGE:
            return answer
        self.expect_no_change_yet()
        return say("yes")


def triage(prompt: Prompt) -> Reply:
    """Its pipeline: five checkers at once, a summary, and a note in the journal."""
    results = prompt.results()
    if "observability_agent" in prompt.tools:
        return prompt.call(transfer_to_agent={"agent_name": "incident_triage_agent"})
    if "list_pods" in prompt.tools:
        return conclude(Task.TRIAGE, results) if results else {"list_pods": {"namespace": "all"}}
    if "get_active_alerts" in prompt.tools:
        return conclude(Task.QUESTION, results) if results else {"get_active_alerts": {}}
    summary = conclude(Task.TRIAGE, prompt.text())
    if "save_note" in prompt.tools:
        return summary if results else {"save_note": {"title": "Triage", "content": summary}}
    # The checkers of Kafka, Docker and Elasticsearch are spared a call, as there is nothing for them to read.
    return "There is no such system here." if prompt.tools else summary
