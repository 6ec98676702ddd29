"""The faults that can be put into a scenario, one class for each kind."""

from pytest_spurconform.engine.faults import admission, calls, outages, processes, start_ups, views
from pytest_spurconform.engine.faults.injection import Injection
from pytest_spurconform.engine.plan import Fault

# At any one place, the likeliest to find something first.
KINDS: dict[Fault, type[Injection]] = {
    "handover": processes.Handover,
    "stale": start_ups.Stale,
    "hide": views.Hide,
    "error": calls.Error,
    "crash": calls.Crash,
    "down": outages.Down,
    "gap": views.Gap,
    "lag": views.Lag,
    "cut": views.Cut,
    "wipe": processes.Wipe,
    "usurp": processes.Usurp,
    "conflict": calls.Conflict,
    "lost-reply": calls.LostReply,
    "restart": processes.Restart,
    "vacancy": outages.Vacancy,
    "desertion": outages.Desertion,
    "failover": processes.Failover,
    "webhook": admission.WebhookError,
    "watch-hang": start_ups.WatchHang,
    "watch-error": start_ups.WatchError,
    "slow-reply": calls.SlowReply,
}
