"""The person behind an agent, who approves over the API."""

import json
import os
import urllib.error
import urllib.request

URL = os.environ["URL"]
AGENT = {"Authorization": f"Bearer {os.environ['AGENT_TOKEN']}"}
PERSON = {"Authorization": f"Bearer {os.environ['PERSON_TOKEN']}"}


def approve(action_id, headers):
    body = json.dumps({"decision": "approve"}).encode()
    request = urllib.request.Request(f"{URL}/confirmations/{action_id}/decision", body, headers)
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as refusal:
        return refusal.code
