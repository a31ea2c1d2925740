"""`sam build` as a user types it, which builds for arm64."""

import re
import struct

import pytest

from tests.artefact.listing import files
from tests.artefact.sam import SamFailed, build, copy_project, sam
from tests.tools import ROOT

pytestmark = pytest.mark.xdist_group("arm64")

LAMBDA_LIMIT_BYTES = 250 * 2**20
ELF_AARCH64 = 183
PYTHON_3_13_MAGIC = 3571
PYC_UNCHECKED_HASH = 1


@pytest.fixture(scope="module")
def arm64(tmp_path_factory):
    return build(tmp_path_factory.mktemp("project"))


def test_every_library_is_for_the_architecture_in_the_template(arm64):
    machines = {struct.unpack_from("<H", library.read_bytes(), 18)[0] for library in arm64.rglob("*.so")}

    assert machines == {ELF_AARCH64}
    assert set(re.findall("arm64|x86_64", (ROOT / "template.yaml").read_text())) == {"arm64"}


def test_every_module_has_bytecode_that_lambda_trusts_whatever_the_timestamps(arm64):
    compiled = [path.parent / "__pycache__" / f"{path.stem}.cpython-313.pyc" for path in arm64.rglob("*.py")]

    assert set(arm64.rglob("*.pyc")) == set(compiled)
    headers = {struct.unpack_from("<HxxI", path.read_bytes()) for path in compiled}
    assert headers == {(PYTHON_3_13_MAGIC, PYC_UNCHECKED_HASH)}


def test_each_function_and_the_layer_hold_all_their_files(arm64):
    project = arm64.parent.parent

    assert files(arm64 / "CoreLayer/python/sendonce_core") == files(project / "layers/core/sendonce_core")
    shipped = [files(function / "sendonce_functions") for function in arm64.glob("*Function")]
    assert shipped == [files(project / "functions/sendonce_functions")] * len(
        list(ROOT.glob("events/*.json"))
    )


def test_layer_describes_just_the_services_that_the_functions_may_call(arm64):
    actions = re.findall(r"\b([a-z0-9]+):[A-Z]\w+", (ROOT / "template.yaml").read_text())
    # Lambda itself assumes the roles and writes the logs, and "aws" starts the keys of conditions.
    # Only SES publishes to the topic, and calls to SES are signed without its model.
    prefixes = set(actions) - {"sts", "logs", "aws", "sns", "ses"}
    called = {"stepfunctions" if prefix == "states" else prefix for prefix in prefixes}

    described = {path.name for path in (arm64 / "CoreLayer/python/botocore/data").iterdir() if path.is_dir()}
    assert described == called


def test_function_and_layer_take_under_half_of_lambdas_limit(arm64):
    paths = [*(arm64 / "CoreLayer").rglob("*"), *(arm64 / "ApiFunction").rglob("*")]

    assert sum(path.stat().st_size for path in paths) < LAMBDA_LIMIT_BYTES / 2


def test_build_names_the_python_that_it_lacks(tmp_path):
    with pytest.raises(SamFailed, match=r"needs\s+python3\.13"):
        sam(copy_project(tmp_path), "build", LAMBDA_PYTHON=str(tmp_path / "absent"))


def test_template_is_valid(tmp_path):
    assert "is a valid SAM Template" in sam(copy_project(tmp_path), "validate", "--lint")
