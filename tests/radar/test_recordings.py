import contextlib
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.radar import PROFILE, capture, made

from fewshot_core.cli.radar import record
from fewshot_core.errors import InputError
from fewshot_core.radar.recordings import ReadOptions, read_recording

HEADER = "Frame #,# Obj,X,Y,Z,Doppler,Intensity\n"
ROWS = "10,2,0.25,1.5,-0.5,0.356,4\n10,2,0.5,1.25,0,-0.712,6\n13,1,0,2,0.125,0,9\n"
POINTS = [[1.5, -0.25, -0.5, 0.356], [1.25, -0.5, 0, -0.712], [2, 0, 0.125, 0]]
ODD_CELLS = st.sampled_from(["", "0", "-1", "1e999", "nan", "x", "time", "point", "\n", ",", "1:2"])


@pytest.fixture
def log_of(tmp_path):
    def read(text, **options):
        (tmp_path / "log.CSV").write_bytes(text.encode())
        return read_recording(tmp_path / "log.CSV", ReadOptions(**options))

    return read


def all_points(frames):
    return np.concatenate([frame.points for _, frame in frames])


FORMS = {
    "clean": HEADER + ROWS,
    "no header": ROWS,
    "bom and crlf": "\ufeff" + (HEADER + ROWS).replace("\n", "\r\n"),
    "cut off in its last line": HEADER + ROWS + "14,1,0.5,1.",
    "zeros after a power loss": HEADER + ROWS + "\0" * 99,
    "upper case": (HEADER + ROWS).upper(),
    "semicolons and decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "decimal commas without a header": ROWS.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADER
    + "".join('"' + row.replace(",", '","').replace(".", ",") + '"\n' for row in ROWS.split()),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "spaces after commas": (HEADER + ROWS).replace(",", ", "),
    "title and empty rows": "Radar log, Tuesday\n,,,,,,\n\n"
    + HEADER
    + ROWS.replace("\n", "\n,,,,,,\n\n"),
    "header repeated": HEADER + ROWS.replace("13,", HEADER + "13,"),
    "other units": "time (ms),x [cm],y_mm,Z [m],velocity [km/h]\n"
    "0,25,1500,-.5,1.2816\n0,50,1250,0,-2.5632\n300,0,2000,.125,0",
    "dates": "Timestamp,x,y,z,v\n2025-01-31 23:59:59.9,.25,1.5,-.5,.356\n"
    "2025-01-31T23:59:59.900Z,.5,1.25,0,-.712\n2025-02-01 00:00:00.200,0,2,.125,0",
    "a year called y": HEADER.strip() + ",y,m,d\n" + ROWS.replace("\n", ",2019,7,4\n"),
    "a Doppler index beside the velocity": "frame,x,y,z,doppler,velocity\n"
    "10,.25,1.5,-.5,1,.356\n10,.5,1.25,0,-2,-.712\n13,0,2,.125,0,0",
    "the same column twice": "frame,x,y,z,v,Doppler [m/s]\n"
    "10,.25,1.5,-.5,.356,.356\n10,.5,1.25,0,-.712,-.712\n13,0,2,.125,0,0",
    "two clocks and a frame_id": "time,timestamp,frame_id,x,y,z,v_doppler_mps\n"
    "12:00:00,5.1,radar,.25,1.5,-.5,.356\n12:00:00,5.1,radar,.5,1.25,0,-.712\n"
    "12:00:00,5.4,radar,0,2,.125,0",
    "unix milliseconds": "timestamp,x,y,z,v\n"
    "1700000000000,.25,1.5,-.5,.356\n1700000000000,.5,1.25,0,-.712\n1700000000300,0,2,.125,0",
    "rostopic echo": "%time,field.header.stamp,field.header.frame_id,field.point_id,"
    "field.x,field.y,field.z,field.velocity,field.doppler_bin\n"
    "1700000000000000000,0,ti,0,1.5,-.25,-.5,.356,9\n"
    "1700000000000100000,0,ti,1,1.25,-.5,0,-.712,6\n"
    "1700000000300000000,0,ti,0,2,0,.125,0,8",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_reads_the_same_however_it_was_saved(log_of, form):
    frames = log_of(FORMS[form])
    np.testing.assert_allclose(all_points(frames), POINTS, atol=1e-6)
    assert np.diff([time for time, _ in frames]) == pytest.approx([0.3], abs=1e-5)


def test_axes_columns_and_rate_can_be_stated(log_of):
    frames = log_of("1,2,0.5,7\n1,2,0.5,8\n", axes="ros", columns="x,y,velocity,frame", rate=20)
    assert [(time, frame.points.tolist()) for time, frame in frames] == [
        (0, [[1, 2, 0, 0.5]]),
        (0.05, [[1, 2, 0, 0.5]]),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4,5\n", "--columns"),
        ("a,b,c,d,e,f,g\n" + ROWS, "--columns"),
        ("frame,x,y,z\n1,2,3,4\n", "no column for velocity"),
        (HEADER.replace("X", "X [ft]") + ROWS, "unit of 'X"),
        (HEADER + ROWS.replace(".", ","), "line 2 .*decimal commas"),
        (HEADER + ROWS + "14,1,0.5\n", "missing on line 5"),
        (HEADER + ROWS.replace("1.25", "#VALUE!"), "'#VALUE!' on line 3"),
        ("time,x,y,z,v\n01/02/2025,1,2,3,4\n", "neither seconds nor"),
        ("time,x,y,z,v\n0,1,2,3,4\n100,1,2,3,4\n200,1,2,3,4\n", "time's unit"),
        ("frame,x,y,v,doppler\n1,2,3,0.5,0.7\n", "'v' and 'doppler' .* --columns velocity=4"),
        ("time [s],x,y,v\n7,1,2,3\n7,1,2,3\n8,1,2,3\n9,1,2,3\n", "whole seconds"),
        ("time,x,y,v\n45000.1,1,2,3\n45000.100001,1,2,3\n45000.100002,1,2,3\n", "time's unit"),
        (HEADER, "no radar frame"),
        ("", "no table"),
    ],
)
def test_an_unclear_log_is_refused_with_the_cause(log_of, text, cause):
    with pytest.raises(InputError, match=cause):
        log_of(text)


@pytest.mark.parametrize("columns", ["velocity=b", "velocity=5,x=x"])
def test_one_column_can_be_named(log_of, columns):
    ((_, frame),) = log_of("frame,x,y,v,b\n1,2,3,0.5,0.75\n", columns=columns, axes="ros")
    assert frame.points.tolist() == [[2, 3, 0, 0.75]]


def table(header, row, numbers):
    return "\n".join([header, *(row(number, point) for number in numbers for point in (0, 1))])


NUMBERS = np.r_[3:45, 52:80]  # the logger left out the empty frames
CLOCKS = {
    "counts frames": ("timestamp", lambda number, _: f"{number}", 0.1),
    "counts frames too": ("frame,timestamp", lambda number, _: f"{number},{number - 3}", 0.1),
    "stands still": ("frame,time", lambda number, _: f"{number},17.5", 0.1),
    "whole seconds": (
        "frame,time",
        lambda number, _: f"{number},{1700000000 + number // 20}",
        0.05,
    ),
    "time of day": ("frame,time", lambda number, _: f"{number},12:00:{number // 15:02}", 1 / 15),
    "tenths": ("frame,time", lambda number, _: f"{number},{number // 3 / 10}", 1 / 30),
    "each point its own": ("time", lambda number, point: f"{number / 20 + point / 1e4}", 0.05),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_frames_get_their_true_spacing_from_a_poor_clock(log_of, clock):
    header, cells, period = CLOCKS[clock]
    frames = log_of(table(f"{header},x,y,v", lambda *row: f"{cells(*row)},1,2,0.5", NUMBERS))
    assert [len(frame.points) for _, frame in frames] == [2] * len(NUMBERS)
    assert np.diff([time for time, _ in frames]) == pytest.approx(
        np.diff(NUMBERS) * period, abs=1e-3
    )


def test_numbered_points_tell_frames_apart_within_whole_seconds(log_of):
    def row(number, point):
        pause = 60 * (number >= 100)
        return f"{1700000000 + number // 20 + pause},{point},1,2,0.5"

    times = [time for time, _ in log_of(table("time,point_id,x,y,v", row, range(160)))]
    assert np.diff(times[:100]) == pytest.approx(0.05, abs=1e-3)
    assert times[100] - times[99] == pytest.approx(60, abs=1)


def test_a_slow_log_is_said_to_be_too_slow(log_of, caplog):
    log_of(table("frame,time,x,y,v", lambda number, _: f"{number},{number}.5,1,2,0.5", range(5)))
    assert "too few for gestures" in caplog.text


@given(st.lists(st.tuples(st.integers(0, 60), ODD_CELLS), max_size=5), st.sampled_from([*FORMS]))
def test_a_fuzzed_log_is_read_or_refused(log_of, changes, form):
    parts = re.split("([,;\n])", FORMS[form])
    for index, cell in changes:
        parts[index % len(parts)] = cell
    with contextlib.suppress(InputError):
        assert np.isfinite([time for time, _ in log_of("".join(parts))]).all()


def test_real_logs_load_whole(data):
    paths = sorted((data / "radar/csv").glob("*.csv"))
    assert [len(all_points(read_recording(path))) for path in paths] == [1334, 1269, 1253, 703, 625]
    np.testing.assert_allclose(
        all_points(read_recording(paths[0]))[0], [1.2412, -0.19727, -0.078125, 0.356], rtol=1e-6
    )


@pytest.mark.parametrize("out", ["out.csv", "out_bag"])
def test_decode_keeps_every_frame_and_overwrites_nothing(fewshot, tmp_path, out):
    frames = made("hail")
    (tmp_path / "in.dat").write_bytes(capture(frames))
    fewshot("radar", "decode", "in.dat", "--out", out)
    fewshot("radar", "decode", "in.dat", "--out", out, fails="exists already")
    again = read_recording(tmp_path / out)
    assert [time for time, _ in again] == pytest.approx(np.arange(len(frames)) / 10)
    np.testing.assert_allclose(all_points(again), np.concatenate(frames), atol=1e-5)


def test_emulate_check_and_record_work_together(fewshot, tmp_path):
    (tmp_path / "in.dat").write_bytes(capture(made("hail")))
    command = [
        sys.executable,
        "-m",
        "fewshot_core",
        "radar",
        "emulate",
        tmp_path / "in.dat",
        "--loop",
        "--rate",
        "50",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            command_port, data_port = (
                word.split(":=")[1] for word in emulator.stdout.readline().split()
            )
            board = ["--profile", PROFILE, "--command-port", command_port, "--data-port", data_port]
            report = fewshot("radar", "check", *board, "--seconds", 0.5)
            fewshot("radar", "record", "hail.dat", *board, "--seconds", 3)
            fewshot("radar", "record", "hail.dat", *board, fails="exists already")
        finally:
            emulator.terminate()
    assert "Fit for gestures" in report
    assert "0 damaged" in report
    assert (tmp_path / "hail.cfg").read_bytes() == PROFILE.read_bytes()
    fewshot("gestures", "teach", "hail", "hail.dat")
    assert json.loads(fewshot("gestures", "run", "in.dat"))["name"] == "hail"


def test_record_leaves_another_profile_alone(tmp_path):
    (tmp_path / "wave.cfg").write_text("mine")
    for profile in (PROFILE, None):
        with pytest.raises(InputError, match=r"wave\.cfg exists already"):
            record(tmp_path / "wave.dat", profile)
    assert [path.read_text() for path in tmp_path.glob("wave.*")] == ["mine"]
