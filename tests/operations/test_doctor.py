from typer.testing import CliRunner

from sendonce.cli import app
from tests.support.cli import printed_json


def doctor(api, *options):
    """The exit code, and what it says to fix."""
    result = CliRunner().invoke(
        app, ["doctor", "--json", *options], env={"SENDONCE_URL": api.url, "SENDONCE_API_KEY": api.key}
    )
    return result.exit_code, [finding["message"] for finding in printed_json(result) if not finding["ok"]]


def test_a_sound_deployment_and_store_have_nothing_to_fix(stack, store):
    assert doctor(store) == doctor(stack.platform) == doctor(stack.platform, "--store", store.id) == (0, [])


def test_each_gap_in_a_stores_set_up_is_named(stack):
    store = stack.make_store(provider=None, address=None)
    store.post("email-sending/pause", {"reason": "Audit"})
    code, problems = doctor(store)
    assert code == 1
    assert [problem.split(".")[0] for problem in problems] == [
        "Email is paused (Audit)",
        "It has no address that can send",
        "No provider is connected",
    ]


def test_missing_reports_and_a_refused_key_are_found(stack, store):
    store.send()
    stack.settle()
    assert ["no report has come" in problem for problem in doctor(store)[1]] == [True]
    stack.resend.configure(refused_keys=[store.provider_key])
    assert "refuses the API key" in doctor(store)[1][0]
    stack.resend.configure(refused_keys=[])
    store.script(status=401, times=None, path="/emails")
    store.send()
    stack.settle()
    assert "refuses the API key" in doctor(store)[1][0]
    assert "is held: provider_key_refused" in doctor(stack.platform)[1][0]
