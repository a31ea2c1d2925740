"""A Lambda container: its clock, its AWS clients, and the points at which it can be interleaved or killed."""

from functools import partial
from types import SimpleNamespace

from botocore.credentials import Credentials
from botocore.exceptions import ClientError, ReadTimeoutError

from sendonce_core.runtime import connect
from sendonce_functions import wiring
from tests.simulation.outside import ROLE
from tests.simulation.table import aws_error
from tests.simulation.trace import in_words
from tests.simulation.weather import KILLS, Call, Mishap

_LONGEST_STALL = 1900


class Killed(BaseException):
    """Unwinds every task of a dead invocation. Whatever it runs on the way can make no call."""


class Container:
    """Serves as the `Clock`, the botocore session and the Lambda context of its runtime."""

    def __init__(self, world, name):
        self.name = name
        self.started_at = self.stops_at = self._calls = 0
        self.dead = False
        self._world, self._loop, self._chance = world, world.loop, world.chance
        self._skew = world.chance.randint(-world.weather.clock_skew, world.weather.clock_skew)
        self._runtime = connect(
            world.cloud.settings,
            clock=self,
            session=self,
            provider_http=SimpleNamespace(
                post=partial(world.providers.post, self), get=partial(world.providers.get, self)
            ),
            endpoint_http=SimpleNamespace(post=partial(world.endpoints.post, self)),
            smtp=SimpleNamespace(converse=partial(world.providers.converse, self)),
        )

    def invoke(self, handler, event, timeout):
        """The handler's answer, or None if it was killed."""
        self.started_at, self.stops_at, self._calls = self._loop.now, self._loop.now + timeout, 0
        wiring.install(self._runtime)
        try:
            answer = handler(event, self)
        except Killed:
            return None
        except Exception:
            # `each` raises only its first error, which may be from before the kill.
            if not self.dead:
                raise
        return None if self.dead else answer

    @property
    def aws_request_id(self):
        return f"{self.name}@{self.started_at}"

    def get_remaining_time_in_millis(self):
        return self.stops_at - self._loop.now

    def now(self):
        return self._loop.now + self._skew

    def sleep_until(self, at):
        self.wait(at - self.now())

    def each(self, work, items):
        return self._loop.each(work, items)

    def wait(self, duration):
        if not self.dead:
            self._loop.sleep(duration)
        if self.dead:
            raise Killed
        if self._loop.now >= self.stops_at:
            self._die("timed out")

    def create_client(self, service, *_, config, **__):
        return _Client(partial(self._call_aws, service, config))

    def get_credentials(self):
        return Credentials(ROLE, "dummy")

    def get_config_variable(self, name):
        return {"region": "us-east-1"}[name]

    def mishap(self, operation, params):
        call = Call(self.name.partition("#")[0], operation, self._calls, self._world.progress)
        self._calls += 1
        weather = self._world.weather
        mishap = weather.mishap(self._chance, call)
        if weather.stalled and weather.stalled in in_words((operation, params)):
            weather.stalled = None
            self.wait(_LONGEST_STALL)
        if mishap:
            self.upset(mishap.value, (operation, params))
        return mishap

    def upset(self, what, detail=""):
        """Something happened to this invocation that may keep it from recording an answer."""
        self._world.upsets[self.name].append(self._loop.now)
        self._world.trace.note(self.name, what, detail)

    def call(self, effect, mishap):
        """Travel there, take effect, travel back. Other tasks run on both ways."""
        self.wait(self._latency())
        if mishap is Mishap.KILLED_DURING:
            self._loop.at(self._loop.now + self._chance.randint(1, 5000), partial(_unheard, effect))
        if mishap is Mishap.KILLED_AFTER:
            _unheard(effect)
        if mishap in KILLS:
            self._die("killed")
        try:
            return effect()
        finally:
            self.wait(self._latency())

    def _call_aws(self, service, config, operation, params):
        mishap = self.mishap(operation, params)
        effect = partial(self._world.cloud.serve, self.name, service, operation, params)
        if mishap is Mishap.THROTTLED:
            self.wait(self._chance.randint(50, 3000))
            raise aws_error("ThrottlingException", operation)
        if mishap in (Mishap.ANSWER_LOST, Mishap.ANSWER_NEVER_COMES):
            self.call(partial(_unheard, effect), None)
            if mishap is Mishap.ANSWER_NEVER_COMES:
                self.wait(config.read_timeout * 1000 * config.retries["total_max_attempts"])
                raise ReadTimeoutError(endpoint_url=service)
            self.wait(self._chance.choice([30, config.read_timeout * 1000]))
        return self.call(partial(effect, partly=mishap is Mishap.PARTLY_DONE), mishap)

    def _latency(self):
        draw = self._chance.random()
        return (
            self._chance.randint(50, _LONGEST_STALL)
            if draw < self._world.weather.stalls
            else 1 + int(draw * 5)
        )

    def _die(self, how):
        self.dead = True
        self.upset(how)
        raise Killed


def _unheard(effect):
    try:
        effect()
    except ClientError:
        return


class _Client:
    """As much of a botocore client as the core uses. A real one would triple the run's time."""

    def __init__(self, call):
        self._call = call

    def __getattr__(self, method):
        return lambda **params: self._call(method.title().replace("_", ""), params)
