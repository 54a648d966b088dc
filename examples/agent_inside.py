"""Runs a whole agent inside a sandbox. Its model's key stays outside, in a connector.

LLM_KEY=... python agent_inside.py CONNECTORS.json MODEL "What is 2 ** 100?"
"""

import sys
from typing import Any

import glovebox

# Any agent will do here if it lets you set its base URL. This one needs only the standard library.
AGENT = """
import json, os, re, subprocess, sys, urllib.request

model, task = sys.argv[1:]
messages = [
    {"role": "system", "content": "To run Python, reply with <code>...</code>. Else give your answer."},
    {"role": "user", "content": task},
]
for _ in range(10):
    request = urllib.request.Request(
        os.environ["GLOVEBOX_CONNECTOR_LLM"] + "/v1/chat/completions",
        json.dumps({"model": model, "messages": messages}).encode(),
        {"Content-Type": "application/json"},
    )
    reply = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
    code = re.search("<code>(.*?)</code>", reply["content"], re.DOTALL)
    if not code:
        print(reply["content"])
        break
    ran = subprocess.run([sys.executable, "-c", code[1]], capture_output=True, text=True)
    messages += [reply, {"role": "user", "content": ran.stdout + ran.stderr}]
else:
    sys.exit("no answer in 10 steps")
"""


def ask(connectors: str, model: str, task: str, **options: Any) -> str:
    done = glovebox.run(AGENT, args=[model, task], connectors=connectors, timeout=300, **options)
    if done.exit_code != 0:
        raise RuntimeError(f"the agent failed ({done.status}): {done.stderr}")
    return done.stdout


if __name__ == "__main__":
    print(ask(*sys.argv[1:]), end="")
