"""The smallest agent: ask the model for one shell script, and run it."""

import json
import os
import re
import subprocess
import sys
from urllib.request import Request, urlopen

prompt = sys.stdin.read() + "\n\nAnswer with one ```bash block that makes the change."
messages = [{"role": "user", "content": prompt}]
request = Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps({"model": os.environ["OPENAI_MODEL"], "messages": messages}).encode(),
    {"Content-Type": "application/json"},
)
with urlopen(request) as response:
    reply = json.load(response)["choices"][0]["message"]["content"]

if script := re.search(r"```bash\n(.*?)\n```", reply, re.DOTALL):
    subprocess.run(["bash", "-c", script[1]], check=False)
