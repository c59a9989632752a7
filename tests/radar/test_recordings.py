import json
import subprocess
import sys

import numpy as np
import pytest
from support.radar import PROFILE, capture, made

from fewshot_core.errors import InputError
from fewshot_core.radar.recordings import Reading, read_recording

HEADER = "Frame #,# Obj,X,Y,Z,Doppler,Intensity\n"
ROWS = "10,2,0.25,1.5,-0.5,0.356,4\n10,2,0.5,1.25,0,-0.712,6\n13,1,0,2,0.125,0,9\n"
POINTS = [[1.5, -0.25, -0.5, 0.356], [1.25, -0.5, 0, -0.712], [2, 0, 0.125, 0]]


@pytest.fixture
def log_of(tmp_path):
    def read(text, **reading):
        (tmp_path / "log.CSV").write_bytes(text.encode())
        return read_recording(tmp_path / "log.CSV", Reading(**reading))

    return read


def all_points(frames):
    return np.concatenate([frame.points for _, frame in frames])


FORMS = {
    "clean": HEADER + ROWS,
    "no header": ROWS,
    "bom and crlf": "\ufeff" + (HEADER + ROWS).replace("\n", "\r\n"),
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
    "dates": "Timestamp,x,y,z,v\n2025-01-31 23:59:59.900,.25,1.5,-.5,.356\n2025-01-31T23:59:59.900Z,.5,1.25,0,-.712\n"
    "2025-02-01 00:00:00.200,0,2,.125,0",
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
        (HEADER + ROWS + "14,1,0.5", "missing on line 5"),
        (HEADER + ROWS.replace("1.25", "#VALUE!"), "'#VALUE!' on line 3"),
        ("time,x,y,z,v\n01/02/2025,1,2,3,4\n", "neither seconds nor"),
        ("time,x,y,z,v\n0,1,2,3,4\n100,1,2,3,4\n200,1,2,3,4\n", "time's unit"),
        (HEADER, "no radar frame"),
        ("", "no table"),
    ],
)
def test_an_unclear_log_is_refused_with_the_cause(log_of, text, cause):
    with pytest.raises(InputError, match=cause):
        log_of(text)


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
