"""An account whose table, bucket and key live in this process, and in the state directory."""

from sendonce.local.aws.dynamodb import DynamoDb
from sendonce.local.aws.kms import Kms
from sendonce.local.aws.s3 import S3
from sendonce.local.deployment import ACCOUNT, REGION, arn
from sendonce.local.state import StateFile
from sendonce.local.template import Document


class InProcessAccount:
    def __init__(self, state: StateFile) -> None:
        self.dynamodb = DynamoDb(state)
        self.s3 = S3(state)
        self.kms = Kms(state)
        self.items = self.dynamodb.items
        self.objects = self.s3.objects
        self.create_table = self.dynamodb.create_table
        self.create_bucket = self.s3.create_bucket
        self.create_key = self.kms.create_key

    # The runner holds messages and executions itself, so these two need only names.

    def create_queue(self, name: str, properties: Document) -> tuple[str, str]:
        return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}", arn("sqs", name)

    def create_state_machine(self, name: str, definition: Document) -> str:
        return arn("states", f"stateMachine:{name}")
