"""The faults that a sweep tries, one class for each kind."""

from pytest_spurconform.sweep.faults import admission, calls, outages, processes, views
from pytest_spurconform.sweep.faults.injection import Injection
from pytest_spurconform.sweep.plan import Fault

# At any one place, the likeliest to find something first.
KINDS: dict[Fault, type[Injection]] = {
    "handover": processes.Handover,
    "stale": views.Stale,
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
    "watch-hang": views.WatchHang,
    "watch-error": views.WatchError,
    "slow-reply": calls.SlowReply,
}
