"""Running the CLI in the process of a local stack."""

import json
import re


def printed_json(result):
    """The runner captures the whole process's output, which may include a metric from a handler's thread."""
    return json.loads(re.sub(r'^\{"_aws":.*\n', "", result.stdout, flags=re.MULTILINE))
