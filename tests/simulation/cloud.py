"""The resources of `template.yaml`, in memory: table, queues, bucket, key, long waits and schedule."""

import json
from collections import defaultdict
from datetime import datetime
from functools import cache, partial
from io import BytesIO

from botocore.exceptions import ClientError

from sendonce.local.aws.queue import Message
from sendonce.local.deployment import deploy
from sendonce.local.payloads import failed_ids
from sendonce.local.template import find_template, read_template
from sendonce_core.rules.durations import MINUTE, SECOND, round_up
from sendonce_core.rules.records.sweeping import OVERDUE_AFTER
from sendonce_core.settings import Settings
from tests.simulation.table import MemoryTable, aws_error

DEPLOYMENT_ID = "5e4d0ce0-0000-4000-8000-000000000000"
PARAMETERS = {"EnableSes": "true"} | {
    f"{name.title()}Url": f"https://{name}.invalid" for name in ("resend", "arawa", "postmark", "ses")
}


class _Account:
    def create_table(self, name, properties):
        self.table = name, properties

    def create_bucket(self, name):
        """The cloud has one bucket."""

    def create_key(self, name):
        return name

    def create_queue(self, name, properties):
        return f"https://sqs.invalid/{name}", f"arn:sqs:{name}"

    def create_state_machine(self, name, definition):
        return name


@cache
def deployed():
    """The deployment, and its table's name and properties."""
    account = _Account()
    return deploy(read_template(find_template()), account, DEPLOYMENT_ID, PARAMETERS), account.table


class Cloud:
    def __init__(self, world):
        self.deployment, table = deployed()
        self.settings = Settings.from_environment(self.deployment.environment)
        self.table = MemoryTable(*table)
        self.table.propagate = self._propagate
        self.bucket = {}
        self._world, self._loop, self._chance = world, world.loop, world.chance
        self._mappings = {mapping.queue.url: mapping for mapping in self.deployment.mappings}
        self._event_queue = self.deployment.queues["EventQueue"].url
        self._visible = defaultdict(list)
        self._messages = 0
        self._executions = set()
        self._indexed_at = {}
        self._sweeps = set()

    def serve(self, who, service, operation, params, partly=False):
        # An event that is put back holds only what its publisher put on that queue.
        if params.get("QueueUrl") != self._event_queue:
            self._world.watch_for_secrets(operation, params)
        self._world.writer = who
        try:
            if service == "dynamodb":
                answer = self._partly(operation, params) if partly else self.table(operation, params)
            elif operation == "SendMessageBatch":
                answer = self._send_batch(params, partly)
            else:
                answer = self._other(operation, params)
        except ClientError:
            self._world.trace.note(who, "AWS refuses", (operation, params))
            raise
        self._world.trace.note(who, "AWS", (operation, params))
        return answer

    def publish_event(self, body):
        """The events queue may repeat and delay, but what it carries is not a wake-up, and is never lost."""
        for _ in range(1 + (self._chance.random() < self._world.weather.doubled)):
            self._enqueue(self._event_queue, body, 0)

    def _partly(self, operation, params):
        if not operation.startswith("Batch"):
            return self.table(operation, params)
        [(name, request)] = params["RequestItems"].items()
        reads = operation == "BatchGetItem"
        entries = sorted(request["Keys"], key=str) if reads else request
        cut = self._chance.randint(1, len(entries))
        done, left = ({**request, "Keys": part} if reads else part for part in (entries[:cut], entries[cut:]))
        answer = self.table(operation, {"RequestItems": {name: done}})
        return answer | {
            "UnprocessedKeys" if reads else "UnprocessedItems": {name: left} if entries[cut:] else {}
        }

    def _send_batch(self, params, partly):
        entries = params["Entries"]
        assert 0 < len(entries) <= 10
        assert all(0 <= entry.get("DelaySeconds", 0) <= 900 for entry in entries)
        failed = self._chance.sample(entries, self._chance.randint(1, len(entries))) if partly else []
        for entry in entries:
            if entry not in failed:
                self.wake(params["QueueUrl"], entry["MessageBody"], entry.get("DelaySeconds", 0) * SECOND)
        return {"Failed": [{"Id": entry["Id"]} for entry in failed]}

    def _other(self, operation, params):
        match operation:
            case "PutObject":
                self.bucket[params["Key"]] = params["Body"]
            case "DeleteObject":
                self.bucket.pop(params["Key"], None)
            case "GetObject":
                if params["Key"] not in self.bucket:
                    raise aws_error("NoSuchKey")
                return {"Body": BytesIO(self.bucket[params["Key"]])}
            case "GenerateDataKey":
                return {"CiphertextBlob": self._chance.randbytes(32)}
            case "Decrypt":
                return {"Plaintext": params["CiphertextBlob"][::-1]}
            case "SendMessage" if params["QueueUrl"] == self._event_queue:
                self.publish_event(params["MessageBody"])
            case "StartExecution":
                self._start_wait(params["name"], **json.loads(params["input"]))
            case _:
                raise AssertionError(f"{operation} is not simulated")
        return {}

    def _start_wait(self, name, until, wakeup):
        if name not in self._executions:
            self._executions.add(name)
            at = round(datetime.fromisoformat(until).timestamp() * SECOND)
            self._loop.at(at, partial(self.wake, self.settings.job_queue, wakeup, 0))

    def wake(self, queue, body, delay):
        weather, chance = self._world.weather, self._chance
        if chance.random() < weather.dropped:
            self._world.trace.note("SQS", "wake-up dropped", body)
            return
        self._enqueue(queue, body, delay)
        if chance.random() < weather.doubled:
            self._world.trace.note("SQS", "wake-up doubled", body)
            self._enqueue(queue, body, chance.choice([delay, delay, delay + 30, chance.randint(0, delay)]))

    def _enqueue(self, queue, body, delay):
        if self._chance.random() < self._world.weather.delayed:
            self._world.trace.counts["message delayed"] += 1
            delay += self._chance.randint(0, self._chance.choice([SECOND, MINUTE, 10 * MINUTE]))
        self._messages += 1
        message = Message(id=str(self._messages), body=body, sent_at=self._loop.now, visible_at=0)
        self._loop.at(self._loop.now + delay, partial(self._show, self._mappings[queue], message))

    def _show(self, mapping, message):
        visible = self._visible[mapping.queue.url]
        if not visible:
            wait = 100 if self._world.weather.full_batches else self._chance.randint(1, 30)
            self._loop.at(self._loop.now + wait, partial(self._poll, mapping))
        visible.append(message)

    def _poll(self, mapping):
        visible = self._visible.pop(mapping.queue.url)
        self._chance.shuffle(visible)
        while visible:
            most = 10 if self._world.weather.full_batches else self._chance.choice([1, 10, 10])
            size = min(mapping.batch_size, most)
            self._loop.spawn(partial(self._deliver, mapping, visible[:size]))
            del visible[:size]

    def _deliver(self, mapping, messages):
        again_at = self._loop.now + mapping.queue.visibility_seconds * SECOND
        records = [{"messageId": m.id, "body": m.body, "eventSourceARN": mapping.queue.arn} for m in messages]
        answer = self._world.invoke(mapping.function, {"Records": records})
        failed = failed_ids(answer, messages)
        for message in messages:
            message.receives += 1
            # A dead wake-up is lost. A dead event is put back, as an operator would.
            lives = message.receives < mapping.queue.max_receives or mapping.queue.name == "EventQueue"
            if (answer is None or message.id in failed) and lives:
                self._loop.at(again_at, partial(self._show, mapping, message))

    def _propagate(self, key, change):
        lag = int(self._chance.random() ** 4 * self._world.weather.longest_index_lag)
        at = self._indexed_at[key] = max(self._loop.now + lag, self._indexed_at.get(key, 0))
        self._loop.at(at, change)
        if due := self.table.items.get(key, {}).get("due"):
            self._look_for_overdue(max(at + 1, int(due["N"]) + OVERDUE_AFTER))

    def _look_for_overdue(self, at):
        if (minute := round_up(at, MINUTE)) not in self._sweeps:
            self._sweeps.add(minute)
            self._loop.at(minute, self._sweep)

    def _sweep(self):
        """The sweep runs each minute, but a run that would find nothing is left out."""
        due = self.table.lowest("due")
        if due is not None and due <= self._loop.now - OVERDUE_AFTER:
            self._loop.spawn(partial(self._world.invoke, "SweepFunction", {}))
            self._look_for_overdue(self._loop.now + 1)
