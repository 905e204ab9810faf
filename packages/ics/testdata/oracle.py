"""Prints, as JSON, what recurring-ical-events finds in each calendar of a folder.

usage: oracle.py FOLDER FROM TO
"""
import datetime, json, pathlib, sys

import icalendar, recurring_ical_events


def moment(t):
    if getattr(t, "tzinfo", None):
        return t.astimezone(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return t.isoformat()


folder, *period = sys.argv[1:]
answers = {}
for path in sorted(pathlib.Path(folder).glob("*.ics")):
    try:
        calendar = icalendar.Calendar.from_ical(path.read_bytes())
        events = recurring_ical_events.of(calendar).between(*map(datetime.date.fromisoformat, period))
    except Exception as error:  # it has no answer for this file
        print(path.name, repr(error)[:200], file=sys.stderr)
        continue
    answers[path.name] = [f"{moment(e['DTSTART'].dt)} {moment(e['DTEND'].dt)} {e.get('SUMMARY', '')}" for e in events]
json.dump(answers, sys.stdout)
