"""Lists the events of an iCalendar file.

It runs as a program of its own, since a recurrence rule can take any time to expand.
"""

import json
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

TIMEOUT_SECONDS = 20.0
MAX_EVENTS = 5000


class Unreadable(Exception):
    pass


class Event(NamedTuple):
    start: float  # seconds since the epoch
    end: float
    title: str
    attendees: list[str]  # email addresses, in lower case


def events(text: str, timezone: str, start: datetime, end: datetime) -> list[Event]:
    """Each occurrence in the span. Dates, and times with no zone, are read in `timezone`."""
    text = text.lstrip("\ufeff").strip()
    if not text.upper().startswith("BEGIN:VCALENDAR"):
        raise Unreadable("It is not an iCalendar file.")
    if not text.upper().endswith("END:VCALENDAR"):
        raise Unreadable("The calendar is cut short.")
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__, timezone, start.isoformat(), end.isoformat()],
            input=text.encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable("Its repeating events take too long to work out.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise Unreadable(f"The calendar is not valid ({cause}).")
    return [Event(*one) for one in json.loads(done.stdout)]


def _seconds(moment: date, zone: ZoneInfo) -> float:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _event(entry: Any, zone: ZoneInfo) -> Event:
    attendees = entry.get("ATTENDEE", [])
    return Event(
        start=_seconds(entry["DTSTART"].dt, zone),
        end=_seconds(entry["DTEND"].dt, zone),
        title=str(entry.get("SUMMARY", ""))[:300],
        attendees=[
            one.lower().removeprefix("mailto:").strip()
            for one in (attendees if isinstance(attendees, list) else [attendees])
            if one.params.get("PARTSTAT", "").upper() != "DECLINED"
        ],
    )


def _main(timezone: str, start: str, end: str) -> None:
    signal.alarm(2 * int(TIMEOUT_SECONDS))  # in case the worker that waits for it is killed
    # Here, so that the service never loads them.
    import icalendar
    import recurring_ical_events

    calendar = icalendar.Calendar.from_ical(sys.stdin.buffer.read())
    span = [datetime.fromisoformat(one).astimezone(UTC) for one in (start, end)]
    found = recurring_ical_events.of(calendar).between(*span)
    if len(found) > MAX_EVENTS:
        sys.exit(f"it has over {MAX_EVENTS:,} shifts")
    held = [one for one in found if str(one.get("STATUS", "")).upper() != "CANCELLED"]
    json.dump([_event(one, ZoneInfo(timezone)) for one in held], sys.stdout)


if __name__ == "__main__":
    _main(*sys.argv[1:])
