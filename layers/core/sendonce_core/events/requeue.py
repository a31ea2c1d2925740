"""Putting the unfinished part of an event back on the events queue."""

from sendonce_core.runtime import Runtime


def requeue(rt: Runtime, queue_arn: str, store_id: str, body: bytes) -> None:
    """It goes as a new message. To fail the old one would count towards the dead-letter queue."""
    # The URLs of an account's queues differ only in the name at their end.
    url = f"{rt.settings.email_queue.rpartition('/')[0]}/{queue_arn.rpartition(':')[2]}"
    rt.wakeups._clients["sqs"].send_message(QueueUrl=url, MessageBody=body.decode(), MessageGroupId=store_id)
