"""The messages that docs/protocol.md shows, by type: the client's, and the server's."""

import json
import re

from harness import ROOT

DOC = (ROOT / "docs" / "protocol.md").read_text()


def examples(text):
    found = re.findall(r"```json\n(.*?)```|`(\{\"type.*?\})`", text, re.DOTALL)
    messages = [json.loads(block or inline) for block, inline in found]
    return {each["type"] if isinstance(each, dict) else "frame": each for each in messages}


CLIENT, SERVER = map(examples, DOC.split("## From the server"))
