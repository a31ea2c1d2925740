"""What the template lets each function do, and what an AWS call needs."""

from functools import cache

from sendonce.local.template import find_template, read_template

# Lambda makes these with the function's role, for its queue mappings.
POLLING = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")


def _logical_name(resource):
    """`Table`, `Table/index/due`, `ContentBucket/*` and the like."""
    [reference] = resource.values()
    if "Fn::If" in resource:
        # The local stack has SES switched on.
        return _logical_name(reference[1])
    return reference.replace("${", "").replace("}", "").replace(".Arn", "")


@cache
def granted():
    """For each function, the pairs of action and resource that its handler may use."""
    resources = read_template(find_template())["Resources"]
    grants = {}
    for name, function in resources.items():
        if function["Type"] == "AWS::Serverless::Function":
            [policy] = resources[_logical_name(function["Properties"]["Role"])]["Properties"]["Policies"]
            events = function["Properties"]["Events"].values()
            queues = [
                _logical_name(event["Properties"]["Queue"]) for event in events if event["Type"] == "SQS"
            ]
            polling = {(action, queue) for action in POLLING for queue in queues}
            pairs = {
                (action, _logical_name(resource))
                for statement in policy["PolicyDocument"]["Statement"]
                for action in statement["Action"]
                for resource in statement["Resource"]
            }
            assert polling <= pairs, f"{name} may not read its queue"
            grants[name] = pairs - polling
    return grants


def needed(call):
    if call.service == "dynamodb":
        index = call.params.get("IndexName")
        return f"dynamodb:{call.operation}", f"Table/index/{index}" if index else "Table"
    if call.service == "sqs":
        return f"sqs:{call.operation.removesuffix('Batch')}", call.params["QueueUrl"].rpartition("-")[2]
    prefix, resource = {
        "s3": ("s3", "ContentBucket/*"),
        "kms": ("kms", "ContentKey"),
        "stepfunctions": ("states", "LongWait"),
    }[call.service]
    return f"{prefix}:{call.operation}", resource
