"""People who raise actions, and race each other to decide them."""

import random
import time
from collections import Counter
from concurrent.futures import Executor

from ..rig.client import ADMIN, VIEWER, Answer, Client, Person
from ..rig.orrery import Orrery
from ..rig.peer import Json
from .checker import Decision, Logs, Proposal

OPERATORS = [Person("operator", number) for number in range(1, 7)]
POLICY = "rules: [{match: {tool: scale_deployment, name: pair-*}, approvals: 2}]"
#: How often one action is asked for, and then one decision sent, while no server can answer.
TRIES_TO_RAISE, TRIES_TO_DECIDE = 100, 4


class Crowd:
    def __init__(self, seed: int, stores: list[list[Orrery]], racers: Executor, logs: Logs) -> None:
        self.statuses: Counter[int] = Counter()
        self.ways: Counter[str] = Counter()
        self.crashes: list[Answer] = []
        self._seed, self._stores, self._racers, self._logs = seed, stores, racers, logs

    def act(self, number: int) -> None:
        """Raises one action, and has it decided."""
        dice = random.Random(f"{self._seed} {number}")
        (servers,) = dice.choices(self._stores, [len(servers) for servers in self._stores])
        owner, other, third = dice.sample(OPERATORS, 3)
        (family, size), *_ = dice.choices(
            [("web", 2000), ("forgetful", 2000), ("pair-web", 500), ("pair-forgetful", 500), ("busy", 3)],
            [9, 5, 2, 2, 2],
        )
        approvers = [owner, other] if family.startswith("pair") else [owner]
        yes = [(person, "approve") for person in approvers]
        races = [
            yes * 2,
            yes * 3,
            [*yes, (third, "approve"), (VIEWER, "approve")],
            [*yes, *yes, (third, "deny")],
            [*yes, (owner, "deny"), (ADMIN, "deny")],
            [(ADMIN, "approve"), (VIEWER, "approve"), (VIEWER, "deny")],
        ]
        (race,) = dice.choices(races, [8, 3, 3, 3, 2, 1])
        dice.shuffle(race)

        action = self._raise(dice, servers, owner, f"{family}-{dice.randrange(size)}", number)
        if action is None:
            return
        self._logs.proposals.append(Proposal(action["action_id"], owner.email, len(approvers)))
        racing = [
            self._racers.submit(self._decide, random.Random(dice.random()), servers, action, person, choice)
            for person, choice in race
        ]
        for racer in racing:
            racer.result()

    def _raise(
        self, dice: random.Random, servers: list[Orrery], owner: Person, name: str, number: int
    ) -> Json:
        (way,) = dice.choices(["tool", "turn", "streamed turn"], [6, 2, 2])
        for attempt in range(TRIES_TO_RAISE):
            # A request whose answer was lost may have raised an action, so no number is asked for twice.
            replicas = (number + 1) * TRIES_TO_RAISE + attempt
            client, message = any_of(dice, servers, owner), f"scale deployment {name} to {replicas}"
            if way == "tool":
                answer = client.scale(name, replicas)
                raised = [answer.json["action"]] if answer.status == 202 else []
            elif way == "turn":
                answer = client.chat(message)
                raised = answer.json.get("actions", [])
            else:
                answer = client.chat(message, path="/chat/stream")
                raised = answer.events("action")
            self._count(answer)
            if raised:
                self.ways[way] += 1
                return raised[0]
            time.sleep(0.4)
        return None

    def _decide(
        self, dice: random.Random, servers: list[Orrery], action: Json, person: Person, choice: str
    ) -> None:
        action_id, is_typed = action["action_id"], dice.random() < 0.15
        for _ in range(TRIES_TO_DECIDE):
            client, sent_at = any_of(dice, servers, person), time.time()
            if is_typed:
                answer = client.chat(f"{choice} {action_id}")
                shown = answer.json.get("actions", [])
            else:
                answer = client.decide(action_id, choice)
                shown = [answer.json] if answer.status == 200 else []
            self._count(answer)
            state = shown[0]["state"] if shown else None
            decision = Decision(action_id, person.email, person != VIEWER, choice, sent_at, state)
            self._logs.decisions.append(decision)
            if 0 < answer.status < 500:
                return
            time.sleep(0.5)

    def _count(self, answer: Answer) -> None:
        self.statuses[answer.status] += 1
        if answer.status == 500:
            self.crashes.append(answer)


def any_of(dice: random.Random, servers: list[Orrery], person: Person) -> Client:
    """A server that is up if one is, as a load balancer would choose."""
    return dice.choice([server for server in servers if server.port] or servers).client(person)
