"""Dates, timestamps, times of day and durations in the files that ridge query reads and writes."""

import datetime as dt
import random
import re

import numpy as np
import pytest
from image_files import npy
from tables import ALL, EARLY, Tables, column_of, late

V = "GET v FROM input"
ORDER = "GET k FROM input ORDER BY v"
TICKS = "GET i64(v) FROM input"


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


def spelt(moments, form):
    """With the flags of GNU's strftime, which Windows' lacks."""

    def field(moment, flag, code):
        text = moment.strftime("%p").lower() if code == "P" else moment.strftime(f"%{code}")
        return {"": text, "-": text.lstrip("0"), "^": text.upper()}[flag]

    def whole(moment):
        return re.sub(r"%([-^]?)(.)", lambda found: field(moment, *found.groups()), form)

    return column_of("|".join(map(whole, moments)))


@pytest.fixture(scope="module")
def moments():
    rng = random.Random(1)
    start = dt.datetime(1969, 1, 1)
    some = [start + dt.timedelta(minutes=rng.randrange(99 * 365 * 1440)) for _ in range(400)]
    return [*some, dt.datetime(2024, 2, 29, 12), dt.datetime(2000, 2, 29)]


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", '"%Y-%m-%d"', "%Y/%-m/%-d", "%Y.%m.%d", "%Y年%-m月%-d日", "%Y-%b-%d"],
        *["%d.%m.%Y", "%-d. %-m. %Y", "%-m/%-d/%Y", "%d/%m/%Y", "%d-%m-%Y"],
        *["%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%d-%b-%y", "%d%^b%Y", "%-d %B %Y"],
        *['"%b %d, %Y"', '"%A, %B %-dth, %Y"'],
    ],
)
def test_dates(tables, moments, form):
    assert tables.column(spelt(moments, form), V) == [str(moment.date()) for moment in moments]


@pytest.mark.parametrize(
    ("form", "zone"),
    [
        ("%Y-%m-%dT%H:%M:%S", ""),
        ("%Y-%m-%d %H:%M", ""),
        ("%Y-%m-%d %H:%M:%S.%f", ""),
        ("%-m/%-d/%Y %-I:%M %p", ""),
        ('"%b %d, %Y, %I:%M:%S\u202f%P"', ""),
        ('"%Y-%m-%dT%H:%M:%SZ"', "Z"),
        ("%Y%m%dT%H%M%SZ", "Z"),
        ("%Y-%m-%d %H:%M:%S UTC", "Z"),
        ('"%a, %d %b %Y %H:%M:%S GMT"', "Z"),
        ("%Y-%m-%dT%H:%M:%S-03:30", "-03:30"),
        ("%Y-%m-%d %H:%M:%S+09", "+09:00"),
        ("%d/%b/%Y:%H:%M:%S +0545", "+05:45"),
    ],
)
def test_timestamps(tables, moments, form, zone):
    assert tables.column(spelt(moments, form), V) == [m.isoformat() + zone for m in moments]


def test_the_calendar_is_numpy_s(tables):
    rng = np.random.default_rng(2)
    days = np.r_[-719528, 2932896, np.arange(-1500, 1500), rng.integers(-719528, 2932896, 9000)]
    ticks = days * 86400 * 10**6 + rng.integers(0, 86400 * 10**6, len(days))
    for values, unit in ((days, "D"), (ticks, "us")):
        text = column_of("|".join(np.datetime_as_string(values.astype(f"M8[{unit}]"))))
        assert tables.column(text, TICKS) == values.tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("2024-01-31|2024-02-01 06:00|N/A|NaT", "2024-01-31T00:00:00|2024-02-01T06:00:00||"),
        ("2024-01-31|1/31/2024|31 Jan 2024", "2024-01-31|2024-01-31|2024-01-31"),
        ("01/01/2024|02/02/2024", "2024-01-01|2024-02-02"),
        ("2024-01-31T24:00|2016-12-31T23:59:60", "2024-02-01T00:00:00|2017-01-01T00:00:00"),
        ("9999-12-31 23:59:59.9999990", "9999-12-31T23:59:59.999999"),
        ("1969-12-31 23:59:59.1234567", "1969-12-31T23:59:59.123456700"),
        (
            "2024-03-01T09:00+09:00|2024-02-29T23:00-05:00",
            "2024-03-01T00:00:00Z|2024-03-01T04:00:00Z",
        ),
        (
            "9:30|09:30:15.5|12:05 AM|12:05 pm|9 p.m.",
            "09:30:00|09:30:15.500|00:05:00|12:05:00|21:00:00",
        ),
        ("25:10:00|1:00:05|-0:30:00|0:00:00", "PT25H10M|PT1H5S|-PT30M|PT0S"),
        ("PT1H|P1DT0.5S|P2W|-PT1.25S", "PT1H|PT24H0.500S|PT336H|-PT1.250S"),
        ('0 days 01:30:00|-1 days +23:30:00|"2 days, 1:00:00"|1 day', "PT1H30M|-PT30M|PT49H|PT24H"),
        ("1:23.5|59:00.25", "PT1M23.500S|PT59M0.250S"),
    ],
)
def test_times_are_written_in_iso_8601_and_read_back(tables, cells, values):
    expected = [value or None for value in values.split("|")]
    assert tables.column(column_of(cells), V) == expected
    written = tables.text(column_of(cells), "GET max(v) AS v FROM input GROUP BY k")
    assert tables.column(written, V) == expected


@pytest.mark.parametrize("cells", ["1.2.10|1.10.3", "2024.1.2", "2024-01", "1:2", "10-20-30-40"])
def test_what_is_no_time(tables, cells):
    assert tables.column(column_of(cells), V) == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("01/02/2024|03/01/2024", "--date-order dmy or mdy"),
        ("24/01/31|24/02/15", "--date-order dmy, mdy or ymd"),
        ("31/01/2024|01/31/2024", "line 3 has 01/31/2024"),
        ("2024-01-31|2024-02-30", "line 3 has 2024-02-30"),
        ("1/31/2024|soon|2/1/2024", "line 3 has soon"),
        ("2024-01-31 10:00|2024-01-31 10:00Z", "only some times have an offset"),
        ("2024-01-31 10:00 EST|2024-07-31 10:00 EDT", "as an offset"),
        ("Jan 2024|Feb 2024", "whole dates"),
        ("45:30|9:10", "hours or minutes"),
        ("9999-01-01|2024-01-01 00:00:00.000000001", "no unit"),
    ],
)
def test_times_in_doubt_are_refused_if_their_values_are_needed(tables, cells, cause):
    text = column_of(cells)
    for query in (ORDER, f"{V} WHEN v = '2024-01-31'", "GET hour(v) FROM input"):
        assert cause in tables.refuses(text, query)
    assert tables.column(text, V) == cells.split("|")
    assert cause in tables.ridge.stderr
    assert tables.text(text, f"{ALL} WHEN v IS NOT NULL") == text


def test_the_order_of_dates_can_be_given(tables):
    for order, date in [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]:
        assert tables.column(column_of("01/02/03"), V, "--date-order", order) == [date]
    assert "1969 to 2068" in tables.ridge.stderr
    assert "does not fit" in tables.refuses(column_of("1/31/2024"), ORDER, "--date-order", "dmy")


@pytest.mark.parametrize(
    ("early", "last", "first"),
    [
        ("1/2/2024", "13/2/2024", "2024-02-01"),
        ("1/2/2024", "2/13/2024", "2024-01-02"),
        ("2024-01-31", "2024-01-31 10:00", "2024-01-31T00:00:00"),
        ("2024-01-31T01:00:00+01:00", "2024-07-31T10:00:00+02:00", "2024-01-31T00:00:00Z"),
        ("2024-01-31T00:00:00", "2024-01-31T00:00:00.000000001", "2024-01-31T00:00:00"),
        ("9:30", "25:00:00", "PT9H30M"),
        ("", "2024-01-31", "2024-01-31"),
    ],
)
def test_the_whole_column_decides(tables, early, last, first):
    assert tables.column(late(last, early), "GET min(v) FROM input", piped=True) == [first]


def test_late_doubts_are_found(tables):
    least = "GET min(v) FROM input"
    assert "--date-order" in tables.refuses(late("1/2/2024", "1/1/2024"), least)
    assert f"line {EARLY + 2}" in tables.refuses(late("1/13/2024", "13/1/2024"), least)


def test_fields_that_are_passed_on_keep_their_spelling(tables):
    text = 'k;v\n1,5;"Jan 31, 2024"\n2;31.12.2023\n'
    expected = 'k,v\n2,31.12.2023\n1.5,"Jan 31, 2024"\n'
    assert tables.text(text, f"{ALL} WHEN v > '2020-01-01' ORDER BY v") == expected


def test_like_matches_the_spelling(tables):
    text = column_of("2024-01-31|2024-02-01|2024-01-02")
    assert tables.column(text, "GET k FROM input WHEN v LIKE '2024-01%' ORDER BY v") == [2, 0]
    text = column_of("9/30/2024|10/1/2024|1/1/2023")
    assert tables.column(text, "GET k FROM input WHEN v LIKE '%/2024'") == [0, 1]
    assert "LIKE" in tables.refuses(text, "GET k FROM input WHEN v LIKE '%/2024' ORDER BY v")


def test_a_column_of_nulls_can_be_times(tables):
    assert tables.rows("a,b\nNA,NA\n", "GET year(a), seconds(b) FROM input") == [[None, None]]
    assert tables.rows("t\n", "GET year(t) FROM input WHEN t > '2024-01-31T10:00Z'") == []


def test_serial_numbers_are_not_dates(tables):
    assert "holds numbers" in tables.refuses(column_of("45322"), f"{V} WHEN v > '2024-01-01'")


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("date", "31.01.2024|NULL", ["2024-01-31", None]),
        ("timestamp", "2024-01-31", ["2024-01-31T00:00:00"]),
        ("timestamp[ms, UTC]", "1500|-1000", ["1970-01-01T00:00:01.500Z", "1969-12-31T23:59:59Z"]),
        (
            "timestamp[+01:00]",
            "2024-01-31 10:00|2024-01-31 09:00Z",
            ["2024-01-31T10:00:00+01:00"] * 2,
        ),
        ("duration", "45:30|9:10", ["PT45H30M", "PT9H10M"]),
        ("time[s]", "9:30|60", ["09:30:00", "00:01:00"]),
    ],
)
def test_a_schema_gives_time_types(tables, kind, cells, values):
    assert tables.column(column_of(cells), V, "--schema", f"v:{kind},k:i8") == values


def test_a_schema_loses_nothing(tables):
    for kind, cell in [("date", "2024-01-31 10:00"), ("timestamp[s]", "2024-01-31 10:00:00.5")]:
        assert f"line 2: '{cell}'" in tables.refuses(column_of(cell), V, "--schema", f"v:{kind}")
    assert "--date-order" in tables.refuses(column_of("1/2/2024"), ORDER, "--schema", "v:date")


def test_raw_records_hold_ticks(tables):
    data = np.array([(1, 1500), (-1, -(2**63))], np.dtype("i4,i8", align=True)).tobytes()
    written = tables.text(data, ALL, "--schema", "d:date,t:timestamp[ms,+09:00]", name="r.bin")
    assert written == "d,t\n1970-01-02,1970-01-01T09:00:01.500+09:00\n1969-12-31,\n"


@pytest.mark.parametrize("unit", [*"YMWDhms", "ms", "us", "ns", "ps", "fs", "as", "15m"])
def test_every_unit_of_numpy(tables, unit):
    ticks = np.array([0, 1, -1, 1234, -1900, -(2**63)])
    array = np.zeros(len(ticks), [("t", f">M8[{unit}]"), ("d", f"m8[{unit}]")])
    array["t"], array["d"] = ticks, ticks
    tables.text(npy(array), ALL, "-o", "out.npy")
    out = np.load(tables.folder / "out.npy")
    assert out.tobytes() == array.astype(out.dtype).tobytes()
    assert np.datetime_data(out["t"].dtype)[0] == np.datetime_data(array["t"].dtype)[0]
    assert tables.rows(npy(array), "GET count(t), count(d) FROM input") == [[5, 5]]

    tables.text(tables.text(npy(array)), ALL, "-o", "out.npy")
    out = np.load(tables.folder / "out.npy")
    for name in "t" if unit in "YM" else "td":
        np.testing.assert_array_equal(out[name], array[name])


def test_the_furthest_ticks_are_written(tables):
    array = np.array([(2**63 - 1,) * 3, (1 - 2**63,) * 3], "M8[ns],M8[Y],m8[h]")
    assert tables.rows(npy(array)) == [
        ["2262-04-11T23:47:16.854775807", f"+{2**63 + 1969}-01-01", f"PT{2**63 - 1}H"],
        ["1677-09-21T00:12:43.145224193", f"-{2**63 - 1971}-01-01", f"-PT{2**63 - 1}H"],
    ]
    text = tables.text(npy(array), "GET f0 AS v FROM input")
    assert tables.column(text, TICKS) == [2**63 - 1, 1 - 2**63]


def test_csv_becomes_npy(tables):
    tables.text("d,t,c\n2024-01-31,2024-01-31T09:00+09:00,9:30\nNA,NA,NA\n", ALL, "-o", "out.npy")
    out = np.load(tables.folder / "out.npy")
    assert out.dtype == np.dtype([("d", "M8[D]"), ("t", "M8[us]"), ("c", "m8[us]")])
    first = (dt.date(2024, 1, 31), dt.datetime(2024, 1, 31), dt.timedelta(minutes=570))
    assert out.tolist() == [first, (None, None, None)]
    assert "UTC" in tables.ridge.stderr
